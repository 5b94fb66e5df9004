"""Makes a graph mean the same to every version of TensorRT's parser."""

import onnx


def state_attributes(model: onnx.ModelProto) -> None:
    """In place, state every `axis` and leave out every `reduction` that does nothing.

    Parsers up to 10.6 at least take a missing axis of quantisation for 0, where ONNX has 1. Stating all defaults would
    be no cure, because 10.3 refuses a scatter that names its reduction at all.
    """
    opset = next(entry.version for entry in model.opset_import if not entry.domain)
    for node in model.graph.node:
        if node.domain:
            continue
        stated = {attribute.name: attribute for attribute in node.attribute}
        axis = onnx.defs.get_schema(node.op_type, opset).attributes.get("axis")
        if axis is not None and "axis" not in stated:
            node.attribute.append(onnx.helper.make_attribute("axis", axis.default_value.i))
        if "reduction" in stated and stated["reduction"].s == b"none":
            node.attribute.remove(stated["reduction"])
