"""Real models' text follows the rules of docs/reference/text.md."""

import pytest

from rig import media


@pytest.mark.parametrize("server", ["local_server", "parakeet_server"])
@pytest.mark.parametrize(("seconds", "ending"), [(4.0, "beach"), (4.2, "behind"), (5.4, "market")])
def test_a_recording_that_is_cut_off_ends_with_its_last_whole_word(request, server, seconds, ending):
    transcript = request.getfixturevalue(server).transcribe(media.lines(3, 4).between(0, seconds))
    assert transcript.text.rstrip(".,").removesuffix(" the").endswith(ending)


def test_a_number_is_written_in_digits_unless_the_job_is_verbatim(parakeet_server):
    speech = media.spoken("My father was forty five, and my sister is thirty nine.")
    spelled, written = (parakeet_server.transcribe(speech, verbatim=each).text for each in (True, False))
    assert "forty" in spelled and "45" in written and "39" in written
