"""One track's appearance model: it turns a search into a request for the network, and the answer into candidates."""

from collections.abc import Mapping, Sequence

from moetrack.runtime.backends.search import Response, SearchInput, SearchRequest, Template
from moetrack.runtime.geometry import Peak, box_at, centre_point, iou
from moetrack.runtime.pictures import PictureView, Retake
from moetrack.runtime.result import MODALITIES_OF, Box, Expert, Modality
from moetrack.runtime.stream.frame import Frame
from moetrack.runtime.tracking.cameras import CameraSelection
from moetrack.runtime.tracking.candidates import Candidate, Detection, Search, merge_experts
from moetrack.runtime.tracking.experts import experts_to_run
from moetrack.runtime.tracking.registration import Registration
from moetrack.runtime.tracking.settings import Settings
from moetrack.runtime.tracking.templates import Templates, Update
from moetrack.runtime.tracking.view import Projection, View

TemplateRequest = tuple[Modality, PictureView, Box]


class Appearance:
    def __init__(
        self,
        box: Box,
        frame: Frame,
        settings: Settings,
        pinned: Expert | None,
        resting: bool,
        registration: Registration,
    ) -> None:
        self._settings, self._pinned = settings, pinned
        self.templates, self.view = Templates(settings), View(box, settings)
        self.cameras = CameraSelection(registration, settings, resting=resting and not pinned)
        self._projections: dict[Modality, Projection] = {}
        """Of the latest request."""
        self._stretch = 1.0, 1.0
        """From the network's width and height to the user's."""
        self._updates: dict[Update, TemplateRequest] = {}
        self._retakes: dict[Modality, tuple[Retake, Projection]] = {}
        """A first template may show an overlay that is found only later."""
        needed = [one for one in frame.pictures if one in MODALITIES_OF[pinned or "fused"]]
        seeing = [one for one in needed if not frame.fault(one, box, 0)]
        first = seeing if experts_to_run(seeing, pinned, settings.fused_only) else needed
        self._schedule([Update(one, replaces_first=True) for one in first], box, frame)

    def request(self, search: Search, frame: Frame) -> SearchRequest | None:
        """None if no camera shows the place."""
        cameras = self.cameras.choose(frame, self.templates.modalities, search)
        if not (experts := experts_to_run(cameras, self._pinned, self._settings.fused_only)):
            return None
        if experts == ("fused",) and not self._pinned and frame.repeating:
            # Only its own expert can show that one camera does without the other.
            experts = (*(one for one in cameras if one not in frame.repeating), "fused")
        inputs, in_camera = {}, self.cameras.registration.in_camera
        for one in MODALITIES_OF[experts[-1]]:
            around = in_camera(one, search.around)
            self._projections[one] = shown = self.view.about(around, other_view=search.other_view)
            masked = search.masked and shown.to_view(in_camera(one, search.masked))
            templates = self.templates.of(one, search.first_only)
            picture = shown.picture(frame.pictures[one].exposed_for(around))
            inputs[one] = SearchInput(picture, shown.window, templates, masked)
        return SearchRequest(inputs, experts, search.narrow)

    def candidates(self, search: Search, responses: Mapping[Expert, Response], frame: Frame) -> list[Candidate]:
        """The best first, and never none."""
        found: Mapping[Expert, Sequence[Detection]] = {
            expert: [
                Detection(peak.confidence, self._box_of(expert, peak)) for peak in response.maxima or (response.peak,)
            ]
            for expert, response in responses.items()
        }
        if search.purpose == "follow":
            found = self.cameras.voters(found, frame)
        if self._settings.fused_only and "fused" in found:
            found = {"fused": found["fused"]}
        return merge_experts(found, search, self._settings)

    def calibrate(self, given: Box, responses: Mapping[Expert, Response], frame: Frame) -> None:
        """The network draws boxes its own way, and each new template would take a loose one further from the user's."""
        settings = self._settings
        found = self.candidates(Search("verify", given), responses, frame)[0]
        if found.score >= settings.high_score and iou(found.box, given) > settings.overlapping:
            most = settings.max_box_bias
            across, down = (min(max(given[at] / found.box[at], 1 / most), most) for at in (2, 3))
            self._stretch = across**settings.box_bias_share, down**settings.box_bias_share

    def learn(self, match: Candidate, box: Box, frame: Frame) -> None:
        """A template is kept for long, so it must show the target where it is now, and a first one show it whole."""
        fresh = [
            one for one in MODALITIES_OF[self._pinned or "fused"] if one in frame.pictures.keys() - frame.repeating
        ]
        fit = [one for one in fresh if one in self.templates.modalities or not frame.fault(one, box, -max(box[2:]) / 2)]
        self._schedule(self.templates.due(match, fit), box, frame)

    def wanted_templates(self) -> list[TemplateRequest]:
        for one, (retake, shown) in self._retakes.items():
            if clean := retake():
                self._updates[Update(one, replaces_first=True)] = one, shown.picture(clean), shown.box
        return list(self._updates.values())

    def store_templates(self, templates: Sequence[Template]) -> None:
        for update, template in zip(self._updates, templates, strict=True):
            self.templates.store(update, template)
        self._updates = {}

    def _schedule(self, updates: Sequence[Update], box: Box, frame: Frame) -> None:
        for update in updates:
            around = self.cameras.registration.in_camera(update.modality, box)
            shown, picture = self.view.about(around), frame.pictures[update.modality]
            self._updates[update] = update.modality, shown.picture(picture.exposed_for(around)), shown.box
            if update.replaces_first:
                self._retakes.pop(update.modality, None)
                if retake := picture.keep and picture.keep(around):
                    self._retakes[update.modality] = retake, shown

    def _box_of(self, expert: Expert, peak: Peak) -> Box:
        box = self._projections[MODALITIES_OF[expert][0]].box_of(peak)
        (across, down), least = self._stretch, self._settings.min_side
        box = box_at(centre_point(box), max(box[2] * across, least), max(box[3] * down, least))
        return self.cameras.registration.to_visible(box) if expert == "tir" else box
