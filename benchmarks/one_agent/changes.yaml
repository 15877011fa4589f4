# The changes that can be asked for, by id. `Change` in workload.py describes the fields.
typo:
  title: Correct the spelling of "Average"
  request: The report prints "Avarage". Correct the spelling.
  summary: The label of the average speed was misspelled.
  search: Avarage
  is_trivial: true
  claims: {writes: ["trail/report.py::summary"]}
  edits:
    - {path: trail/report.py, old: 'rows["Avarage speed"]', new: 'rows["Average speed"]'}

splits:
  title: Add split times
  request: >-
    Add stats.splits(track, every=1000), which gives the metres and seconds of each stretch of that
    length, and of the shorter one that is left at the end. A boundary inside a leg divides the
    leg's time in proportion. Time spent standing still counts. A route has no times, so refuse it.
  summary: >-
    stats.splits divides a track into stretches of equal length. It interpolates inside a leg,
    since receivers do not record a point at each boundary.
  reads: [trail/stats.py, trail/track.py, tests/samples.py]
  claims: {writes: ["trail/stats.py::splits", tests/test_splits.py]}
  probe: from tests.samples import timed; from trail.stats import splits; assert splits(timed((0, 0))) == []
  edits:
    - path: trail/stats.py
      old: "def top_speed("
      new: |-
        def splits(track, every=1000):
            """Return (metres, seconds) for each stretch of `every` metres, and for what is left.

            The speed within a leg is taken to be constant. A rest of under a centimetre is dropped,
            so that rounding does not add a split to a track of a whole number of stretches.
            """
            if every <= 0:
                raise ValueError("a split must have a positive length")
            if not track.is_timed:
                raise ValueError("a route has no times to split")
            found, covered, elapsed = [], 0.0, 0.0
            for leg in track.legs():
                metres, seconds = leg.metres, leg.seconds
                while metres > 0 and covered + metres >= every:
                    needed = every - covered
                    taken = seconds * needed / metres
                    found.append((every, elapsed + taken))
                    metres, seconds = metres - needed, seconds - taken
                    covered = elapsed = 0.0
                covered += metres
                elapsed += seconds
            if covered >= 0.01:
                found.append((covered, elapsed))
            return found


        def top_speed(
  tests:
    tests/test_splits.py: |
      import unittest

      from tests.samples import hilly, timed
      from trail.stats import splits


      def rounded(track, every=1000):
          return [(round(metres), round(seconds)) for metres, seconds in splits(track, every)]


      class SplitsTest(unittest.TestCase):
          def test_a_boundary_inside_a_leg_divides_its_time(self):
              track = timed((0, 0), (800, 240), (1200, 400))
              self.assertEqual(rounded(track), [(1000, 320), (200, 80)])

          def test_one_leg_can_hold_several_splits(self):
              track = timed((0, 0), (2500, 750))
              self.assertEqual(rounded(track), [(1000, 300), (1000, 300), (500, 150)])

          def test_a_whole_number_of_splits_leaves_no_rest(self):
              self.assertEqual(rounded(timed((0, 0), (800, 200)), 400), [(400, 100), (400, 100)])

          def test_standing_still_counts(self):
              track = timed((0, 0), (500, 150), (500, 210), (900, 330))
              self.assertEqual(rounded(track), [(900, 330)])

          def test_a_route_is_refused(self):
              with self.assertRaisesRegex(ValueError, "no times"):
                  splits(hilly((0, 5), (100, 6)))

          def test_the_length_must_be_positive(self):
              with self.assertRaisesRegex(ValueError, "positive"):
                  splits(timed((0, 0), (100, 30)), every=0)

climbs:
  title: Find the climbs of a track
  request: >-
    Add elevation.climbs(track, least=30, dip=10), which lists the climbs that gain at least `least`
    metres. A climb runs from a low point to a summit, and goes on through any descent of less than
    `dip`. Give each one's start, length, gain and gradient. Skip points that have no height.
  summary: >-
    elevation.climbs lists the sustained ascents of a track. A short descent does not end a climb,
    so a hill with a false summit counts once.
  reads: [trail/elevation.py, tests/samples.py]
  claims: {writes: ["trail/elevation.py::Climb", "trail/elevation.py::climbs", tests/test_climbs.py]}
  probe: from tests.samples import hilly; from trail.elevation import climbs; assert climbs(hilly()) == []
  edits:
    - path: trail/elevation.py
      old: 'a track."""'
      new: |-
        a track."""

        from dataclasses import dataclass
    - path: trail/elevation.py
      old: "def highest("
      new: |-
        @dataclass(frozen=True)
        class Climb:
            """A sustained ascent. `start` is its distance along the track. All are in metres."""

            start: float
            length: float
            gain: float

            @property
            def gradient(self):
                """The gain for each metre of the way, or None if the climb is vertical."""
                return self.gain / self.length if self.length else None


        def climbs(track, least=30, dip=10):
            """Return the climbs that gain `least` metres. A descent of `dip` metres ends a climb."""
            marks = profile(track)
            if not marks:
                return []
            spans, foot, summit = [], marks[0], marks[0]
            for mark in marks[1:]:
                if mark[1] > summit[1]:
                    summit = mark
                elif summit[1] - mark[1] >= dip or mark[1] <= foot[1]:
                    spans.append((foot, summit))
                    foot = summit = mark
            spans.append((foot, summit))
            found = (Climb(low[0], high[0] - low[0], high[1] - low[1]) for low, high in spans)
            return [climb for climb in found if climb.gain >= least]


        def highest(
  tests:
    tests/test_climbs.py: |
      import unittest

      from tests.samples import hilly
      from trail.elevation import climbs


      def found(*marks):
          return [(round(c.start), round(c.length), c.gain) for c in climbs(hilly(*marks))]


      class ClimbsTest(unittest.TestCase):
          def test_a_climb_starts_at_the_lowest_point(self):
              self.assertEqual(found((0, 104), (200, 100), (1200, 180)), [(200, 1000, 80)])

          def test_a_false_summit_does_not_end_it(self):
              self.assertEqual(found((0, 0), (400, 40), (500, 35), (900, 70)), [(0, 900, 70)])

          def test_a_valley_divides_two_climbs(self):
              marks = (0, 0), (400, 40), (600, 20), (1000, 90)
              self.assertEqual(found(*marks), [(0, 400, 40), (600, 400, 70)])

          def test_a_small_rise_is_left_out(self):
              self.assertEqual(found((0, 0), (300, 29), (600, 0)), [])

          def test_points_without_a_height_are_skipped(self):
              self.assertEqual(found((0, 0), (250, None), (500, 50)), [(0, 500, 50)])

          def test_gradient(self):
              (climb,) = climbs(hilly((0, 0), (500, 40)))
              self.assertAlmostEqual(climb.gradient, 0.08)

simplify:
  title: Simplify a line of points
  request: >-
    Add geo.simplify(points, tolerance), which drops the points that lie within `tolerance` metres
    of the line through those that stay, by the Douglas-Peucker method. The ends always stay. It
    must cope with a loop that ends where it began, and must not recurse, as recordings are long.
  summary: >-
    geo.simplify thins a line by the Douglas-Peucker method. It keeps its own stack, so the length
    of a recording is not bounded by the recursion limit.
  reads: [trail/geo.py, tests/samples.py]
  claims: {writes: ["trail/geo.py::simplify", "trail/geo.py::_offset", tests/test_simplify.py]}
  probe: from trail.geo import Point, simplify; assert len(simplify([Point(1, 1)] * 5, 0)) == 2
  edits:
    - path: trail/geo.py
      old: "def bounds("
      new: |-
        def simplify(points, tolerance):
            """Return the points that are needed to stay within `tolerance` metres of the line."""
            if tolerance < 0:
                raise ValueError("the tolerance cannot be negative")
            if len(points) < 3:
                return list(points)
            kept, spans = {0, len(points) - 1}, [(0, len(points) - 1)]
            while spans:
                first, last = spans.pop()
                offsets = (
                    (_offset(points[index], points[first], points[last]), index)
                    for index in range(first + 1, last)
                )
                furthest, index = max(offsets, default=(0, first))
                if furthest > tolerance:
                    kept.add(index)
                    spans += [(first, index), (index, last)]
            return [points[index] for index in sorted(kept)]


        def _offset(point, start, end):
            """Return the metres from a point to a segment, on a flat map centred on its start."""
            narrowing = math.cos(math.radians(start.lat))
            here, there = (
                complex((other.lon - start.lon) * narrowing, other.lat - start.lat)
                for other in (point, end)
            )
            along = min(max((here / there).real, 0), 1) if there else 0
            return EARTH_RADIUS * math.radians(abs(here - along * there))


        def bounds(
  tests:
    tests/test_simplify.py: |
      import unittest

      from tests.samples import at
      from trail.geo import simplify


      class SimplifyTest(unittest.TestCase):
          def test_a_straight_line_keeps_only_its_ends(self):
              line = [at(east) for east in range(0, 5000, 2)]
              self.assertEqual(simplify(line, 1), [line[0], line[-1]])

          def test_a_corner_stays_and_a_wobble_goes(self):
              line = [at(0), at(50, 2), at(100), at(100, 100)]
              self.assertEqual(simplify(line, 5), [line[0], line[2], line[3]])

          def test_a_loop_keeps_its_shape(self):
              loop = [at(0), at(100), at(100, 100), at(0, 100), at(0)]
              self.assertEqual(simplify(loop, 5), loop)

          def test_a_turning_point_beyond_the_end_stays(self):
              line = [at(0), at(300), at(100)]
              self.assertEqual(simplify(line, 5), line)

          def test_a_negative_tolerance_is_refused(self):
              self.assertRaises(ValueError, simplify, [at(0), at(10)], -1)

export:
  title: Write a track as GPX
  request: >-
    Add gpx.write_gpx(track), which returns a GPX 1.1 document that read_gpx reads back as the same
    track. Write times in UTC, and coordinates to seven places and never with an exponent. Leave out
    a name, height or time that is missing. A height of zero is not missing.
  summary: >-
    gpx.write_gpx is the inverse of read_gpx. Coordinates have seven places, which is about a
    centimetre, and optional elements appear only when they have a value.
  reads: [trail/gpx.py, trail/geo.py, trail/track.py]
  claims: {writes: ["trail/gpx.py::write_gpx", "trail/gpx.py::_add_point", tests/test_export.py]}
  probe: from trail.gpx import *; assert read_gpx(write_gpx(Track([]))).points == ()
  edits:
    - path: trail/gpx.py
      old: "def _point("
      new: |-
        def write_gpx(track):
            """Return a GPX document that holds the track as one segment."""
            root = ElementTree.Element("gpx", version="1.1", creator="trail", xmlns=NAMESPACE)
            element = ElementTree.SubElement(root, "trk")
            if track.name:
                ElementTree.SubElement(element, "name").text = track.name
            segment = ElementTree.SubElement(element, "trkseg")
            for point in track.points:
                _add_point(segment, point)
            ElementTree.indent(root)
            body = ElementTree.tostring(root, encoding="unicode")
            return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


        def _add_point(segment, point):
            """The format requires the height to come before the time."""
            position = {"lat": f"{point.lat:.7f}", "lon": f"{point.lon:.7f}"}
            element = ElementTree.SubElement(segment, "trkpt", position)
            if point.height is not None:
                ElementTree.SubElement(element, "ele").text = f"{point.height:.2f}"
            if point.time is not None:
                moment = datetime.fromtimestamp(point.time, timezone.utc).isoformat()
                ElementTree.SubElement(element, "time").text = moment.replace("+00:00", "Z")


        def _point(
  tests:
    tests/test_export.py: |
      import unittest

      from trail.geo import Point
      from trail.gpx import read_gpx, write_gpx
      from trail.track import Track

      WALK = [Point(54.4542, -3.2116, 978.0, 1_700_000_000), Point(54.4551, -3.21, 0.0, 1_700_000_090)]


      class ExportTest(unittest.TestCase):
          def test_a_track_is_read_back_unchanged(self):
              again = read_gpx(write_gpx(Track(WALK, "Summit")))
              self.assertEqual((again.name, list(again.points)), ("Summit", WALK))

          def test_times_are_in_utc(self):
              self.assertIn("<time>2023-11-14T22:13:20Z</time>", write_gpx(Track(WALK)))

          def test_what_is_missing_is_left_out(self):
              text = write_gpx(Track([Point(1, 2)]))
              for tag in ("<name", "<ele", "<time"):
                  self.assertNotIn(tag, text)

          def test_a_small_coordinate_has_no_exponent(self):
              self.assertIn('lon="0.0000100"', write_gpx(Track([Point(51.4779, 1e-5)])))

          def test_markup_in_a_name_is_escaped(self):
              name = "Fell & <tarn>"
              self.assertEqual(read_gpx(write_gpx(Track(WALK, name))).name, name)

pace:
  title: Read and write paces
  request: >-
    Add units.parse_pace and units.format_pace, between metres a second and texts such as "5:30 /km"
    or "8:00 min/mi". Add the parse_duration that they need, as the inverse of format_duration. Bad
    input raises a ValueError that quotes it. Standing still has no pace, and is shown as a dash.
  summary: >-
    Runners think in time for a distance, so units now converts paces to and from speeds.
    parse_duration refuses minutes or seconds of 60 and over, except in the leading field.
  reads: [trail/units.py]
  claims:
    writes:
      - trail/units.py::parse_duration
      - trail/units.py::parse_pace
      - trail/units.py::format_pace
      - tests/test_pace.py
  probe: from trail.units import *; assert format_pace(parse_pace("75:00/mi"), "mi") == "1:15:00 /mi"
  edits:
    - path: trail/units.py
      old: "def format_distance("
      new: |-
        def parse_duration(text):
            """Return the seconds in a text such as "4:05" or "1:04:05"."""
            if not re.fullmatch(r"\d+(:[0-5]\d){1,2}", text.strip()):
                raise ValueError(f"{text!r} is not a duration")
            seconds = 0
            for field in text.split(":"):
                seconds = seconds * 60 + int(field)
            return seconds


        def parse_pace(text):
            """Return the metres a second of a pace such as "5:30 /km" or "8:00 min/mi"."""
            found = re.fullmatch(r"([\d:]+)\s*(?:min)?\s*/\s*([a-z]+)", text.strip().lower())
            if not found or found[2] not in METRES:
                raise ValueError(f"{text!r} is not a pace")
            try:
                return METRES[found[2]] / parse_duration(found[1])
            except (ValueError, ZeroDivisionError):
                raise ValueError(f"{text!r} is not a pace") from None


        def format_pace(speed, unit="km"):
            """Return the time that one `unit` takes at `speed` metres a second."""
            if not speed:
                return f"- /{unit}"
            return f"{format_duration(METRES[unit] / speed)} /{unit}"


        def format_distance(
  tests:
    tests/test_pace.py: |
      import re
      import unittest

      from trail.units import format_duration, format_pace, parse_duration, parse_pace


      class PaceTest(unittest.TestCase):
          def test_a_duration_is_read_back(self):
              for seconds in (0, 59, 245, 3600, 3845, 90_000):
                  self.assertEqual(parse_duration(format_duration(seconds)), seconds)

          def test_a_bad_duration_is_refused(self):
              for text in ("", "45", "4:5", "4:60", "1:02:03:04"):
                  self.assertRaises(ValueError, parse_duration, text)

          def test_paces_in_both_units(self):
              self.assertAlmostEqual(parse_pace("4:10 /km"), 4)
              self.assertAlmostEqual(parse_pace("8:00 min/mi"), 3.3528)

          def test_a_bad_pace_is_quoted(self):
              for text in ("5:30", "0:00 /km", "5:75 /km", "5:30 /league"):
                  with self.assertRaisesRegex(ValueError, re.escape(text)):
                      parse_pace(text)

          def test_formatting(self):
              self.assertEqual(format_pace(4), "4:10 /km")
              self.assertEqual(format_pace(0, "mi"), "- /mi")

stops:
  title: Divide a track at its stops
  request: >-
    Add Track.between_stops(speed=0.3, seconds=60), which returns the parts of a track between its
    stops, as tracks with numbered names. A stop is a run of legs slower than `speed` that lasts at
    least `seconds`. A shorter halt stays in its part. A route has no times, so refuse it.
  summary: >-
    Track.between_stops divides a recording where its owner rested. Slow legs are judged as a run,
    since a receiver goes on recording during a stop.
  reads: [trail/track.py, tests/samples.py]
  claims:
    writes: ["trail/track.py::Track.between_stops", "trail/track.py::Leg.is_slower", tests/test_stops.py]
  probe: from tests.samples import timed; assert timed((0, 0)).between_stops() == []
  edits:
    - {path: trail/track.py, old: import pairwise, new: "import groupby, pairwise"}
    - path: trail/track.py
      old: "self.end.time - self.start.time"
      new: |-
        self.end.time - self.start.time

            def is_slower(self, speed):
                """Whether a timed leg is slower than `speed`. A repeated point is."""
                return self.metres <= speed * self.seconds
    - path: trail/track.py
      old: "def reversed("
      new: |-
        def between_stops(self, speed=0.3, seconds=60):
                """Return the parts that remain when every stop is cut out.

                A stop is `seconds` or more at no more than `speed` metres a second.
                """
                if not self.is_timed:
                    raise ValueError("a route has no stops")
                parts = [[]]
                for is_slow, run in groupby(self.legs(), lambda leg: leg.is_slower(speed)):
                    legs = list(run)
                    if is_slow and sum(leg.seconds for leg in legs) >= seconds:
                        parts.append([])
                    else:
                        parts[-1] += legs
                return [
                    Track([legs[0].start, *(leg.end for leg in legs)], f"{self.name} {number}".strip())
                    for number, legs in enumerate(filter(None, parts), 1)
                ]

            def reversed(
  tests:
    tests/test_stops.py: |
      import unittest

      from tests.samples import hilly, timed
      from trail.track import Track


      def times(*marks):
          return [[point.time for point in part.points] for part in timed(*marks).between_stops()]


      class StopsTest(unittest.TestCase):
          def test_slow_legs_add_up_to_a_stop(self):
              marks = (0, 0), (100, 50), (101, 90), (102, 130), (200, 180)
              self.assertEqual(times(*marks), [[0, 50], [130, 180]])

          def test_a_short_halt_stays(self):
              self.assertEqual(times((0, 0), (100, 50), (100, 80), (200, 130)), [[0, 50, 80, 130]])

          def test_stops_at_the_ends_leave_no_empty_parts(self):
              self.assertEqual(times((0, 0), (0, 100), (100, 150), (100, 300)), [[100, 150]])

          def test_parts_are_numbered(self):
              track = Track(timed((0, 0), (90, 30), (90, 200), (180, 230)).points, "Ride")
              self.assertEqual([part.name for part in track.between_stops()], ["Ride 1", "Ride 2"])

          def test_a_route_is_refused(self):
              self.assertRaises(ValueError, hilly((0, 5), (100, 6)).between_stops)
