# The files of the repository that both sides work on.
.gitignore: |
  __pycache__/
README.md: |
  # trail

  Reads GPS recordings of walks, runs and rides, and reports on them.

      python -m trail morning.gpx

  It needs nothing but the standard library. Distances are in metres and times in seconds, until
  they are formatted for a person to read.
trail/__init__.py: |
  """Reports on GPS recordings."""
trail/__main__.py: |
  """Print a report for each GPX file on the command line."""

  import sys
  from pathlib import Path

  from trail.gpx import GpxError, read_gpx
  from trail.report import summary


  def main(names):
      status = 0
      for name in names:
          try:
              print(summary(read_gpx(Path(name).read_text("utf-8"))))
          except (OSError, GpxError) as error:
              print(f"{name}: {error}", file=sys.stderr)
              status = 1
      return status


  if __name__ == "__main__":
      sys.exit(main(sys.argv[1:]))
trail/geo.py: |
  """Positions on the Earth, which is taken to be a sphere."""

  import math
  from dataclasses import dataclass

  EARTH_RADIUS = 6_371_000


  @dataclass(frozen=True)
  class Point:
      """A position in degrees, with its height in metres and its Unix time if they are known."""

      lat: float
      lon: float
      height: float | None = None
      time: float | None = None

      def __post_init__(self):
          if not (-90 <= self.lat <= 90 and -180 <= self.lon <= 180):
              raise ValueError(f"{self.lat}, {self.lon} is not on the Earth")


  def distance(start, end):
      """Return the metres between two points, along a great circle."""
      north = math.sin(math.radians(end.lat - start.lat) / 2) ** 2
      east = math.sin(math.radians(end.lon - start.lon) / 2) ** 2
      narrowing = math.cos(math.radians(start.lat)) * math.cos(math.radians(end.lat))
      return 2 * EARTH_RADIUS * math.asin(math.sqrt(north + narrowing * east))


  def bounds(points):
      """Return the south-west and north-east corners of a box around the points."""
      if not points:
          raise ValueError("there are no points")
      lats, lons = [point.lat for point in points], [point.lon for point in points]
      return Point(min(lats), min(lons)), Point(max(lats), max(lons))
trail/track.py: |
  """A recording, as a sequence of points."""

  from dataclasses import dataclass
  from itertools import pairwise

  from trail.geo import Point, distance


  @dataclass(frozen=True)
  class Leg:
      """The way from one point to the next."""

      start: Point
      end: Point

      @property
      def metres(self):
          return distance(self.start, self.end)

      @property
      def seconds(self):
          """The time that it took, or None if either end has no time."""
          if self.start.time is None or self.end.time is None:
              return None
          return self.end.time - self.start.time


  class Track:
      def __init__(self, points, name=""):
          self.points = tuple(points)
          self.name = name
          if any(leg.seconds is not None and leg.seconds < 0 for leg in self.legs()):
              raise ValueError("the points are not in order of time")

      def legs(self):
          return [Leg(start, end) for start, end in pairwise(self.points)]

      @property
      def is_timed(self):
          """Whether every point has a time. A planned route has none."""
          return bool(self.points) and all(point.time is not None for point in self.points)

      def reversed(self):
          """Return the same way in the other direction, as a route without times."""
          points = (Point(point.lat, point.lon, point.height) for point in self.points[::-1])
          return Track(points, self.name)
trail/stats.py: |
  """Distances, times and speeds."""


  def length(track):
      """Return the length of a track in metres."""
      return sum(leg.metres for leg in track.legs())


  def duration(track):
      """Return the seconds from the first point to the last, or None for a route."""
      if not track.is_timed:
          return None
      return track.points[-1].time - track.points[0].time


  def average_speed(track):
      """Return metres a second, or None if no time passed."""
      seconds = duration(track)
      return length(track) / seconds if seconds else None


  def top_speed(track):
      """Return the speed of the fastest leg, or None if no leg took any time."""
      return max((leg.metres / leg.seconds for leg in track.legs() if leg.seconds), default=None)
trail/elevation.py: |
  """Heights along a track."""


  def profile(track):
      """Return (metres from the start, height) for each point that has a height."""
      along, marks = 0.0, [0.0]
      for leg in track.legs():
          along += leg.metres
          marks.append(along)
      return [
          (mark, point.height)
          for mark, point in zip(marks, track.points)
          if point.height is not None
      ]


  def ascent(track, noise=3.0):
      """Return the metres gained. A change of less than `noise` is put down to the receiver."""
      gained, level = 0.0, None
      for _, height in profile(track):
          if level is None:
              level = height
          elif abs(height - level) >= noise:
              gained += max(height - level, 0)
              level = height
      return gained


  def highest(track):
      """Return the greatest height, or None if no point has one."""
      return max((height for _, height in profile(track)), default=None)
trail/gpx.py: |
  """The GPX 1.1 format."""

  from datetime import datetime, timezone
  from xml.etree import ElementTree

  from trail.geo import Point
  from trail.track import Track

  NAMESPACE = "http://www.topografix.com/GPX/1/1"


  class GpxError(Exception):
      """The text is not a GPX file that can be used."""


  def read_gpx(text):
      """Return the first track of a GPX file. Its segments are joined."""
      try:
          found = ElementTree.fromstring(text).find("{*}trk")
          if found is None:
              raise GpxError("there is no track")
          points = [_point(element) for element in found.iterfind("{*}trkseg/{*}trkpt")]
          return Track(points, found.findtext("{*}name", "").strip())
      except (ElementTree.ParseError, KeyError, ValueError) as error:
          raise GpxError(str(error)) from error


  def _point(element):
      height, time = element.findtext("{*}ele"), element.findtext("{*}time")
      return Point(
          float(element.attrib["lat"]),
          float(element.attrib["lon"]),
          float(height) if height else None,
          _timestamp(time) if time else None,
      )


  def _timestamp(text):
      """A time without a zone is in UTC, as the format requires."""
      moment = datetime.fromisoformat(text.strip())
      return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
trail/units.py: |
  """Quantities as people write them."""

  import re

  METRES = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}


  def parse_distance(text):
      """Return the metres in a text such as "5 km" or "26.2mi"."""
      found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([a-z]+)", text.strip().lower())
      if not found or found[2] not in METRES:
          raise ValueError(f"{text!r} is not a distance")
      return float(found[1]) * METRES[found[2]]


  def format_distance(metres, unit="km"):
      places = 2 if METRES[unit] > 1 else 0
      return f"{metres / METRES[unit]:.{places}f} {unit}"


  def format_duration(seconds):
      """Return "4:05" or, from an hour up, "1:04:05"."""
      minutes, seconds = divmod(round(seconds), 60)
      hours, minutes = divmod(minutes, 60)
      return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
trail/report.py: |
  """The text that the command prints."""

  from trail import elevation, stats
  from trail.units import format_distance, format_duration


  def summary(track):
      """Return a heading, and a row for each figure that the track has the data for."""
      rows = {"Distance": format_distance(stats.length(track))}
      if (seconds := stats.duration(track)) is not None:
          rows["Time"] = format_duration(seconds)
      if (speed := stats.average_speed(track)) is not None:
          rows["Avarage speed"] = f"{speed * 3.6:.1f} km/h"
      if (top := elevation.highest(track)) is not None:
          rows["Ascent"] = format_distance(elevation.ascent(track), "m")
          rows["Highest point"] = format_distance(top, "m")
      width = max(map(len, rows))
      lines = [f"  {label:{width}}  {value}" for label, value in rows.items()]
      return "\n".join([track.name or "Unnamed track", *lines])
tests/__init__.py: ""
tests/samples.py: |
  import math

  from trail.geo import EARTH_RADIUS, Point
  from trail.track import Track


  def at(east, north=0, height=None, time=None):
      """A point that many metres from where the equator meets the prime meridian."""
      lat, lon = (math.degrees(metres / EARTH_RADIUS) for metres in (north, east))
      return Point(lat, lon, height, time)


  def timed(*marks):
      """A track along the equator, from (metres, seconds)."""
      return Track(at(metres, time=seconds) for metres, seconds in marks)


  def hilly(*marks):
      """A route along the equator, from (metres, height)."""
      return Track(at(metres, height=height) for metres, height in marks)
tests/test_trail.py: |
  import unittest

  from tests.samples import hilly, timed
  from trail import elevation, report, stats
  from trail.gpx import GpxError, read_gpx
  from trail.units import parse_distance


  class TrailTest(unittest.TestCase):
      def test_speed(self):
          self.assertAlmostEqual(stats.average_speed(timed((0, 0), (900, 300))), 3)

      def test_ascent_ignores_noise(self):
          self.assertEqual(elevation.ascent(hilly((0, 10), (50, 11), (90, 10), (200, 25))), 15)

      def test_distance_in_miles(self):
          self.assertAlmostEqual(parse_distance("2 mi"), 3218.688)

      def test_a_file_without_a_track(self):
          self.assertRaises(GpxError, read_gpx, "<gpx/>")

      def test_summary(self):
          self.assertIn("10.8 km/h", report.summary(timed((0, 0), (900, 300))))
