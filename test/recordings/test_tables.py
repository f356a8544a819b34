import pytest

from gesture_ros.errors import GestureError
from gesture_ros.recordings.annotations import Span, read_annotations, write_annotations

SPANS = [Span(1.5, 2.25, "swipe_left"), Span(4, 5, "ok")]


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label\n1.5,2.25,swipe_left\n4,5,ok",
        "\ufeffDrive 3\r\n\r\nStart;End;Label\r\n1,5;2,25;Swipe Left\r\n;;\r\n4;5;OK\r\n",
        'label\tnote\tend\tstart\nok\t"a, b"\t5\t4\n swipe_left \t\t2.25\t1.5\n',
        "start_time,end_time,labelid,label,duration\n1.5,2.25,1,swipe_left,.75\n4,5,2,ok,1",
        "Behavior\tBehavior type\tStart (s)\tStop (s)\nswipe_left\tS\t1.5\t2.25\nok\tS\t4\t5",
        "Gesture,Begin [ms],End [ms]\nswipe_left,1500,2250\nok,4000,5000",
        "start_frame,end_frame,start,End (s),label\n45,67,1.5,2.25,swipe_left\n120,150,4,5,ok",
        "start (ms);end (ms);label\n1.500,0;2,250.0;swipe_left\n4\xa0000,0;5000;ok",
        "onset,duration,event\n1.5,0.75,swipe_left\n4,1,ok",
        "start,end,label\n0:01.5,00:00:02.250,swipe_left\n0:04,0:05,ok",
        'Start (ms),End (ms),label\n"1,500","2,250",swipe_left\n"4,000","5,000",ok',
        "Start (ms);End (ms);label\n1.500;2.250;swipe_left\n4 000;5'000;ok",
        'Start (ms),duration,label\n"1,500",750,swipe_left\n"4,000","1,000",ok',
        "start;end;label\n1,500;2,250;swipe_left\n4,000;5,000;ok",
        "start (ms);end (ms);label\n1500,000;2250,000;swipe_left\n4000,000;5000,000;ok",
        'start,end,label,note\n1.5,2.25,swipe_left,"two\nlines, a, b, c"\n4,5,ok',
        "Begin Time - ss.msec\tEnd Time - ss.msec\tright hand\n1.5\t2.25\tswipe_left\n4\t5\tok",
        "Begin Time - hh:mm:ss.ms\tBegin Time - msec\tEnd Time - msec\tspeech\tgesture\n"
        "00:00:01.500\t1500\t2250\t\tswipe_left\n0:03\t3000\t3500\thello\n0:04\t4000\t5000\t\tok",
        "video,start,end,label\nC:\\x\\A.mov,1.5,2.25,swipe_left\nb.mov,0,1,ok\nC:\\x\\A.mov,4,5,ok",
        "session,start,end,label\na,1.5,2.25,swipe_left\na2,0,1,ok\na,4,5,ok",
        "clip,start,end,label\n1,1.5,2.25,swipe_left\n2,4,5,ok",
    ],
)
def test_annotation_dialects_give_the_same_spans(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_annotations(tmp_path / "a.csv") == SPANS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,ok", "no header"),
        ("start,end,label\n2,1,ok", "line 2"),
        ("start,end,label\n\n1,soon,ok", "line 3: 'soon'"),
        ("start,end,label\n1,5,2,5,ok", "line 2: 5 cells"),
        ("start,end,label\n1,2", "line 2: needs .* a label"),
        ('start,end,label\n1,2,"ok', "line 2: a quote"),
        ('start,end,label,note\n1,2,ok\n3,4,ok,"fast\n5,6,ok,\n', "line 3: a quote"),
        ('start,end,label,note\n1,2,ok,"fast\n3,4,ok,\n5,6,ok,slow"\n', "line 2: a quote"),
        ("video,start,end,label\nb.mov,1,2,ok\nc.mov,1,2,ok", r"several recordings \(b.mov, c"),
        ("video,start,end,label\nx/a.mov,1,2,ok\ny/a.mov,1,2,ok", "2 of them match 'a'"),
        ("video,start,end,label\na,1,2,ok\n,3,4,ok\nb,1,2,ok", "line 3: 'video' is empty"),
        ("start (ms);end (ms);label\n100,000;900,000;ok", "line 2: .* thousands separator"),
        ('start,end,label\n"1,200","1,202",ok', "line 2: .* thousands separator"),
        ("Begin Time - msec\tEnd Time - msec\tleft\tright\n1\t2\tok\t", "several tiers"),
    ],
)
def test_invalid_annotations_report_the_line_and_cause(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(GestureError, match=cause):
        read_annotations(tmp_path / "a.csv")


def test_writing_escapes_formulas_and_never_overwrites(tmp_path):
    path, spans = tmp_path / "a.csv", [Span(0, 1, "=1+1")]
    write_annotations(path, spans)
    assert ",'=1+1" in path.read_text()
    with pytest.raises(GestureError, match="already exists"):
        write_annotations(path, SPANS)
    assert read_annotations(path) == spans
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "text",
    [
        "start_frame,end_frame,label\n18,27,swipe_left\n48,60,ok",
        "label,t_start,t_end,frames\nswipe_left,18,27,10\nok,48,60,13",
    ],
)
def test_frame_units_require_fps(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(GestureError, match=r"counts in frames.*--fps"):
        read_annotations(tmp_path / "a.csv")
    assert read_annotations(tmp_path / "a.csv", fps=12) == SPANS
