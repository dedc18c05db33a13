"""Secrets go in every covered language, with asides in them, and under labels that tell them apart."""

import pytest

from rig.written import redacted
from stenopool.errors import StenopoolError
from stenopool.options import parse_options

COVERED = "phone,card,account,email,birth_date,id,password,number"


@pytest.mark.parametrize("kinds", ["card", COVERED])
@pytest.mark.parametrize(
    ("heard", "written"),
    [
        (
            "Four five three nine, hold on, the print is small, one four eight eight, let me find "
            "my glasses, 0343, and the very last ones are 2000.",
            "[CARD], hold on, the print is small, let me find my glasses, and the very last ones are.",
        ),
        (
            "The card number is 45 | Sorry, my dog is barking. | 39 14 | Be quiet! | 88.",
            "The card number is [CARD] | Sorry, my dog is barking. | Be quiet!",
        ),
        (
            "Two nine. Hold on, this print is very small. | 9683. | Let me turn the big lamp on. 5272 2193.",
            "[CARD]. Hold on, this print is very small. | Let me turn the big lamp on.",
        ),
        (  # The model has missed five of its digits.
            "9453. Hold on, this print is very small. | 1474. | Let me turn the big lamp on. 819.",
            "[CARD]. Hold on, this print is very small. | Let me turn the big lamp on.",
        ),
    ],
)
def test_a_card_number_with_asides_goes_whole(heard, written, kinds):
    assert redacted(heard, kinds) == written


def test_years_that_add_up_to_a_cards_length_stay():
    text = "He left in 1812, came back from the long war in 1815, married her in 1820 and died in 1870."
    assert redacted(text) == text


@pytest.mark.parametrize(
    ("heard", "written"),
    [
        ("It's Rose Cottage, Mill Lane.", "It's [ADDRESS]."),
        ("Send it to Flat 3, Oak House, 12 Mill Lane, please.", "Send it to [ADDRESS], please."),
        ("My address is Ivy Farm, near Ripon.", "My address is [ADDRESS]."),
        ("It is 12 Mill Lane. | And that's in Leeds.", "It is [ADDRESS]."),
        ("It is 12 Mill Lane, which is just outside Leeds.", "It is [ADDRESS]."),
        (
            "We are at 165 Kingfisher Road. | A K. | Dayton, Ohio. | AK | 92762. | Thank you.",
            "We are at [ADDRESS]. | A. | Thank you.",
        ),
        (
            "It is 12 Mill Lane, hold on, let me look, Salem, Oregon. | Okay. | 97301. Is that all?",
            "It is [ADDRESS], hold on, let me look. | Okay. | Is that all?",
        ),
        ("It is 12 Mill Lane, but I work in Salem.", "It is [ADDRESS], but I work in Salem."),
        (
            "0:Your address? | 1:12 Mill Lane. | 0:Which town is that in? | 1:Leeds.",
            "Your address? | [ADDRESS]. | Which town is that in?",
        ),
        ("My passport is X, four, seven, one, nine, two, B.", "My passport is [ID]."),
        (
            "The national insurance number is AB 12 34 56 C, I think.",
            "The national insurance number is [ID], I think.",
        ),
        ("Your driver's license? | K as in kilo, 4471920.", "Your driver's license? | [ID]."),
        ("Please use ada.lovelace.example.com.", "Please use [EMAIL]."),
        ("Please use chloemorenoarobas gmail.com.", "Please use [EMAIL]."),
        ("My social is 798-31-5928.", "My social is [ID]."),
        ("The password is blue harbour. Did it work?", "The password is [PASSWORD]. Did it work?"),
        (
            "The password for the router is Tulip. | Nine nine. | Thanks.",
            "The password for the router is [PASSWORD]. | Thanks.",
        ),
        (
            "0:What is your password? | 1:Sure, it's correct horse.",
            "What is your password? | Sure, it's [PASSWORD].",
        ),
        ("Set the password to swordfish.", "Set the password to [PASSWORD]."),
        ("I was born on the third of May, 1984, in a storm.", "I was born on the [BIRTH_DATE], in a storm."),
        ("Date of birth? | March twenty first, nineteen eighty four.", "Date of birth? | [BIRTH_DATE]."),
        ("My birthday is 5/3/84.", "My birthday is [BIRTH_DATE]."),
        ("Sure. | Cuatro, cinco, tres, nueve, uno.", "Sure. | [NUMBER]."),
    ],
)
def test_a_secret_of_each_kind_goes_whole(heard, written):
    assert redacted(heard) == written


@pytest.mark.parametrize(
    "text",
    [
        "I would like to reset my password. Can you help?",
        "Can you reset my password? | Of course I can.",
        "It says that my password is wrong.",
        "I lost my passport a week ago.",
        "We meet on the third of May.",
        "She may be born one day.",
        "They met at the White House.",
        "My rib hurts, and 120 is my pulse. It was due once.",
    ],
)
def test_talk_about_secrets_stays(text):
    assert redacted(text) == text


@pytest.mark.parametrize(
    ("language", "heard", "written"),
    [
        (
            "es",
            "El número de mi tarjeta es cuatro, cinco, tres, nueve, catorce, ochenta y ocho.",
            "El número de mi tarjeta es [CARD].",
        ),
        ("es", "Mi correo es ana punto lópez arroba ejemplo punto com.", "Mi correo es [EMAIL]."),
        ("es", "¿A dónde lo envío? Sofia.murfi arrobaexample.com", "¿A dónde lo envío? [EMAIL]"),
        ("es", "¿A dónde lo envío? www.moamed.lintvista arroba gmail.com", "¿A dónde lo envío? [EMAIL]"),
        ("it", "Dove lo mando? anna.rossichiocciola esempio.it", "Dove lo mando? [EMAIL]"),
        ("en", "Where to? www.ada.lovelace at gmail.com", "Where to? [EMAIL]"),
        ("es", "Nací el tres de mayo de mil novecientos ochenta y cuatro.", "Nací el [BIRTH_DATE]."),
        ("es", "Mi contraseña es gato azul.", "Mi contraseña es [PASSWORD]."),
        ("fr", "C'est le zéro six douze trente-quatre cinquante-six soixante-dix-huit.", "C'est le [PHONE]."),
        ("fr", "C'est marie point durand arobase exemple point fr, merci.", "C'est [EMAIL], merci."),
        ("de", "Meine Kontonummer ist drei sieben null vier zwo.", "Meine Kontonummer ist [ACCOUNT]."),
        ("de", "Das ist max punkt meier at beispiel punkt de.", "Das ist [EMAIL]."),
        ("de", "Ich bin am 3. Mai 1984 geboren.", "Ich bin am [BIRTH_DATE] geboren."),
        ("it", "Il codice di sicurezza è sette due nove.", "Il codice di sicurezza è [CARD]."),
        ("it", "È luca chiocciola esempio punto it.", "È [EMAIL]."),
        ("pt", "É nove oito meia meia cinco quatro três dois um.", "É [ACCOUNT]."),
        ("pt", "O passaporte é F G um dois três quatro.", "O passaporte é [ID]."),
        (
            "nl",
            "Mijn telefoonnummer is nul zes twaalf vierendertig zesenvijftig.",
            "Mijn telefoonnummer is [PHONE].",
        ),
        ("nl", "Dat is jan apenstaartje voorbeeld punt nl.", "Dat is [EMAIL]."),
    ],
)
def test_a_secret_goes_in_each_covered_language(language, heard, written):
    assert redacted(heard, COVERED, language=language) == written


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("es", "Cuesta mil doscientos treinta euros, y es un buen punto de partida."),
        ("fr", "En mille neuf cent quatre-vingt-quatre, il avait vingt ans."),
        ("de", "Ein Zug fährt um acht Uhr."),
    ],
)
def test_sums_years_and_articles_stay_in_other_languages(language, text):
    assert redacted(text, COVERED, language=language) == text


def test_numbered_labels_follow_each_person(entity_tagger):
    heard = (
        "My name is John Smith. | I called Mary Jones. | Thanks, John. | Is that S-M-I-T-H? | Mary agrees."
    )
    assert redacted(heard, "name", tagger=entity_tagger, redact_style="numbered") == (
        "My name is [NAME 1]. | I called [NAME 2]. | Thanks, [NAME 1]. | Is that [NAME 1]? | [NAME 2] agrees."
    )


def test_a_number_that_is_read_back_in_another_form_keeps_its_label():
    heard = "0:Call 715-139-0787. | 1:Was that zero seven eight seven? | 0:Or else you may try 212-555-0100."
    assert redacted(heard, redact_style="numbered") == (
        "Call [PHONE 1]. | Was that [PHONE 1]? | Or else you may try [PHONE 2]."
    )


def test_a_style_with_nothing_to_redact_is_refused():
    with pytest.raises(StenopoolError, match="redact_style needs redact"):
        parse_options({"redact_style": "numbered"})


@pytest.mark.parametrize(
    ("heard", "written"),
    [
        ("And the security code? That is for double seven.", "And the security code? That is [CARD]."),
        ("Send it to Sofia.murfiarroexample.com please.", "Send it to [EMAIL] please."),
        ("See docs.example.com for more.", "See docs.example.com for more."),
    ],
)
def test_a_secret_goes_although_one_of_its_words_was_misheard(heard, written):
    assert redacted(heard) == written
