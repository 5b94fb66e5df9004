"""Reviewing a recording: tracks that an operator starts, corrects and exports, in any order of frames."""
