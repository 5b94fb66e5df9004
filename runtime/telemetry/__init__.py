"""The camera's pose over time, from DJI's subtitles, a CSV file or a MAVLink link."""
