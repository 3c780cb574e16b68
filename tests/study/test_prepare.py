from tests.support.corpora import write_noise
from tests.support.studies import invoke


def test_events_are_counted_beside_clips(tmp_path):
    for number in range(5):
        write_noise(tmp_path / f"site{number}.wav", seed=number)
        (tmp_path / f"site{number}.txt").write_text("0.1\t0.3\towl\n0.5\t0.7\towl\n")
    lines = invoke("prepare", tmp_path, "--preset", "quick").stdout.splitlines()
    rows = [line.split() for line in lines if line.split()[:1] == ["owl"]]
    assert rows == [["owl", "3", "1", "1"], ["owl", "6", "2", "2", "0.20"]]
