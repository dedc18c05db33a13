"""Each case is written as models write such speech. A bar divides segments."""

import re
from dataclasses import replace

import pytest

from rig.written import phrases, redacted, text_of
from stenopool.options import parse_options
from stenopool_worker.audio.silencing import Silence, silenced
from stenopool_worker.redaction.numbers import passes_luhn
from stenopool_worker.redaction.redactor import Redactor


@pytest.mark.parametrize(
    ("heard", "written"),
    [
        ("It is 4111 1111 1111 1111.", "It is [CARD]."),
        ("It is 4111-1111-1111-1112, I think.", "It is [CARD], I think."),
        ("It is 4,111,111,111,111,111.", "It is [CARD]."),
        ("Four triple one, double two oh oh. | Nine nine oh one, forty two sixteen.", "[CARD]."),
        (
            "4111 | Mm-hmm. | 2222 | Okay, got it. | 3333 | Uh-huh. | 4444.",
            "[CARD] | Mm-hmm. | Okay, got it. | Uh-huh.",
        ),
        (
            "1:4111 2222 | 0:And what comes after that, please? | 1:3333 4444",
            "[CARD] | And what comes after that, please?",
        ),
        ("for one one one two two fine two three three three three four four four to", "[CARD]"),
        ("The security code? | 123.", "The security code? | [CARD]."),
        ("My card ends in 1984.", "My card ends in [CARD]."),
        ("Seven. | 002 3 | 44.", "[PHONE]."),
        ("Dial one eight hundred five five five one two one two now.", "Dial [PHONE] now."),
        ("Try (715) 139-0787 or +49 30 7946 0958 12.", "Try [PHONE] or [PHONE]."),
        ("1:715-139-0787 | 0:So that was 139, then 0787?", "[PHONE] | So that was [PHONE], then?"),
        ("Your account number? | 7151390787.", "Your account number? | [ACCOUNT]."),
        ("The IBAN is GB29 NWBK 6016 1331 9268 19.", "The IBAN is [ACCOUNT]."),
        ("My PIN is twenty nineteen.", "My PIN is [PASSWORD]."),
        ("The reference is 48213.", "The reference is [NUMBER]."),
        ("Write to ada.l@example.org, please.", "Write to [EMAIL], please."),
        ("It's ada dot lovelace 12 at mail dot example dot co dot uk. Thanks.", "It's [EMAIL]. Thanks."),
        ("It is Ada Lovelace at gmail.com.", "It is [EMAIL]."),
        ("My email is a d a underscore l. | At example dot com.", "My email is [EMAIL]."),
        ("My email is adaatexample.com.", "My email is [EMAIL]."),
        ("Please use ada.lovelaceatexample.com.", "Please use [EMAIL]."),
        (
            "It is 552 Main Street, Harper Valley, California 41912. Can you send it?",
            "It is [ADDRESS]. Can you send it?",
        ),
        (
            "Five five two main street. | Okay. | harper valley four one nine one two. | Did you say 41912?",
            "[ADDRESS]. | Okay. | Did you say [ADDRESS]?",
        ),
        ("We are at 350 5th Avenue, apartment 4B, and we stay.", "We are at [ADDRESS], and we stay."),
        (
            "I live on Baker Street. The post code is NW1 6XE.",
            "I live on [ADDRESS]. The post code is [ADDRESS].",
        ),
        ("Call 555-1234 day or night.", "Call [PHONE] day or night."),
        ("My PIN is 4821 pound.", "My PIN is [PASSWORD]."),
        ("The account's last four digits? | 1984.", "The account's last four digits? | [ACCOUNT]."),
        ("And the three digits on the back? | 737.", "And the three digits on the back? | [CARD]."),
        ("My account number is AB12CD34.", "My account number is [ACCOUNT]."),
        (
            "My number is 415. | Let me think what it is. | 555 2671.",
            "My number is [PHONE]. | Let me think what it is.",
        ),
        ("It is sarah jones | Mm-hmm. | 84 at gmail.com", "It is [EMAIL] | Mm-hmm."),
        (
            "It is sarah, that's all lowercase, at first national dot tech.",
            "It is [EMAIL], that's all lowercase.",
        ),
        ("Please use Thomas.ockafrit Riverside dot com", "Please use [EMAIL]"),
        ("It is sarahatgmail.com.", "It is [EMAIL]."),
        (
            "It's 123 West 42nd Street, or 55 Price Road, or 42 Broadway.",
            "It's [ADDRESS], or [ADDRESS], or [ADDRESS].",
        ),
        ("My postcode is S W one A, one A A.", "My postcode is [ADDRESS]."),
        ("Use P.O. Box 12 for that.", "Use [ADDRESS] for that."),
    ],
)
def test_a_secret_is_found_however_it_is_spoken(heard, written):
    assert redacted(heard) == written


@pytest.mark.parametrize(
    "text",
    [
        "The amount is $1,350.75, or one hundred and thirty five dollars a month.",
        "We are open from 9.30 am to 5 pm, and from nine thirty to 10:45 on the 21st.",
        "In 1999 and 2004 we had 5,000 visitors, between 100 and 200 a day, 15% more.",
        "In 1914, 1915, 1916 and 1917. | From 2019-2020.",
        "On 12/05/2024. | On March 15, 2024, at ten forty five.",
        "I worked at Yahoo. | It is available at example.com. | Oh, oh, oh, oh no, it costs 1250.",
        "It was one big road trip on a two lane highway.",
        "Oh, one or two of them, ten to 15 at most, and two thousand in all.",
        "Visit us at example.com, weatherwatch.org or on Wall Street, a two hour drive away.",
    ],
)
def test_sums_times_years_and_web_sites_stay(text):
    assert redacted(text) == text


def test_only_the_kinds_that_are_named_go_and_number_takes_any_that_is_left():
    text = "Phone number? | 715-139-0787. | Card number? | 4111 1111 1111 1111."
    assert redacted(text, "card") == "Phone number? | 715-139-0787. | Card number? | [CARD]."
    assert redacted(text, "phone") == "Phone number? | [PHONE]. | Card number? | 4111 1111 1111 1111."
    assert redacted(text, "number") == "Phone number? | [NUMBER]. | Card number? | [NUMBER]."


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("card", "My phone number is 415-555-2671. | 4111 1111 1111 1111."),
        ("card", "Your phone number? | 4111 1111 1111 1111, 09 27."),
        ("phone", "Your account number? | I don't know it, but try 415-555-2671."),
        ("phone", "It is 415-555-2671, 94107."),
    ],
)
def test_a_number_goes_although_it_answers_another_question_or_runs_into_the_next(kind, text):
    assert not re.search("2671|1111", redacted(text, kind))


def test_the_checksum_tells_a_card_from_an_account():
    assert passes_luhn("4111111111111111") and not passes_luhn("4111111111111112")
    assert redacted("Account number 4111111111111111.") == "Account number [CARD]."
    assert redacted("Account number 4111111111111112.") == "Account number [ACCOUNT]."
    assert redacted("Account number 4111111111111112.", "card") == "Account number [CARD]."


@pytest.mark.parametrize(
    ("heard", "written"),
    [
        (
            "Yesterday Bill Okafor rang. | Did okafor pay the bill? | That is Bill's job.",
            "Yesterday [NAME] rang. | Did [NAME] pay the bill? | That is [NAME]'s job.",
        ),
        (
            "my name is priya and i need help. | Thanks, Priya.",
            "my name is [NAME] and i need help. | Thanks, [NAME].",
        ),
        ("That is N-O-V-A-K. | So novak it is.", "That is [NAME]. | So [NAME] it is."),
        ("It's H as in hotel, A, double D. | Mm-hmm. | A, D.", "It's [NAME]. | Mm-hmm."),
        ("It is Tenarker spelled T-A.", "It is [NAME] spelled [NAME]."),
        ("This is José O'Brien. | So jose, or o'brien.", "This is [NAME]. | So [NAME], or [NAME]."),
        (
            "The name is spelled N as in Nancy. | Right. | G as in George.",
            "The name is spelled [NAME]. | Right.",
        ),
        ("It is spelled on you, RPHY.", "It is spelled on you, [NAME]."),
        ("Could you spell that? | NOVAK.", "Could you spell that? | [NAME]."),
        ("Spell it? | Lima echo echo.", "Spell it? | [NAME]."),
        (
            "I flew from London to the U.S.A. for Microsoft.",
            "I flew from London to the U.S.A. for Microsoft.",
        ),
    ],
)
def test_a_name_that_is_found_once_goes_everywhere(entity_tagger, heard, written):
    assert redacted(heard, "name", tagger=entity_tagger) == written


def test_a_name_is_found_at_the_end_of_a_segment_too_long_for_the_model(entity_tagger):
    text = "and then we walked " * 150 + "to see Maria Garcia."
    assert redacted(text, "name", tagger=entity_tagger).endswith("we walked to see [NAME].")


def test_terms_go_in_any_case_and_spacing_across_segments_and_scripts():
    terms = ["Project Heron", "heron bay", "Blue Bird", "Zoë", "ACME", "東京"]
    heard = "The project. | Heron Bay has a BLUEBIRD, zoe, Acme's acmes. | 東 京 は"
    written = "The [REDACTED]. | has a [REDACTED]'s acmes. | [REDACTED] は"
    assert redacted(heard, "", terms) == written


def test_a_span_covers_the_pauses_inside_its_secret_and_no_token_of_it_is_kept():
    heard = phrases("Call 715", "Okay.", "139 0787 now please")
    redactor = Redactor(heard, parse_options({"redact": "phone"}), [], None)
    (span,) = redactor.spans
    assert (span.kind, span.start, span.end, span.silent_start, span.silent_end) == (
        "phone",
        0.25,
        2.25,
        0,
        2.5,
    )
    assert [word.tokens for word in redactor(heard[0]).words] == [[7], []]


def test_the_silence_beside_a_number_reaches_the_next_word_of_its_channel():
    heard = phrases("1:It is 798-31-5928.") + phrases("0:Thanks.", "1:Yes.", start=4)
    (span,) = Redactor(heard, parse_options({"redact": "number"}), [], None).spans
    assert (span.end, span.silent_end, span.channel) == (0.75, 4.75, 1)


@pytest.mark.parametrize("size", [7, 1000, 128_000])
def test_silence_is_exact_wherever_the_chunks_end(size):
    pcm = b"\x01" * 128_000
    chunks = (pcm[at : at + size] for at in range(0, len(pcm), size))
    result = b"".join(silenced(chunks, 2, [Silence(1.5, 9, channel=1), Silence(0.25, 1), Silence(0.5, 0.75)]))
    assert result == b"\x01" * 16_000 + bytes(48_000) + b"\x01" * 32_000 + b"\x01\x01\0\0" * 8000


def test_the_silence_after_a_number_goes_past_a_listeners_okay_into_a_long_pause():
    heard = phrases("It is 4111 1111 1111", "Okay.") + phrases("Is that all?", start=6)
    (span,) = Redactor(heard, parse_options({"redact": "card"}), [], None).spans
    assert span.silent_end == 6


def test_a_misheard_digit_counts_towards_a_security_code():
    assert redacted("The security code? | That is six for six") == "The security code? | That is [CARD]"


@pytest.mark.parametrize(("probability", "written"), [(0.5, "[PHONE]."), (0.9, "Neo, 7 neolit, leader 7.")])
def test_unsure_nonsense_with_digits_is_taken_for_the_number_that_was_asked_for(probability, written):
    question, answer = phrases("What is your phone number?", "Neo, 7 neolit, leader 7.")
    answer = replace(answer, words=[replace(word, probability=probability) for word in answer.words])
    assert (
        text_of(Redactor([question, answer], parse_options({"redact": "phone"}), [], None)(answer)) == written
    )
