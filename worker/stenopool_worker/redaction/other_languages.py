"""This module lets the searches, which know English, find secrets in six more languages.

Numbers become digits, and the few other words that a search needs become their English counterparts. Only
the text that is searched changes, never the transcript.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from stenopool.text.matching import Match
from stenopool.text.numbers import OTHER_LANGUAGES, runs_of_numbers
from stenopool_worker.redaction.english import MONTHS

_MONTHS_IN = {
    "de": "januar februar märz april mai juni juli august september oktober november dezember",
    "es": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "fr": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "it": "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "nl": "januari februari maart april mei juni juli augustus september oktober november december",
    "pt": "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
}
# Each English word has its counterparts in all six languages. Words of one letter may be spelled ones.
_COUNTERPARTS = {
    "at": "arroba aroba arobase arrobase arobas chiocciola apenstaartje apenstaart klammeraffe ät ätt",
    "dot": "punto point punkt ponto punt",
    "dash": "guion guión tiret trait strich bindestrich minus trattino traço hífen streepje koppelteken",
    "underscore": "bajo unterstrich basso sublinhado",
    "double": "doble doppel doppio duplo dubbel",
    "six": "meia",  # Brazilians say "half a dozen" when they dictate.
    "is": "es est c'est ist lautet è é",
    "not": "pas nicht non não niet",
    "wrong": "incorrecta incorrecto incorrect falsch errata sbagliata errada fout onjuist",
    "my": "mi mon ma mein meine mio mia meu minha mijn",
    "and": "et und en luego después puis ensuite dann poi depois dan",
    "yes": "sí oui ouais ja sì sim",
    "okay": "vale bueno d'accord voilà euh genau gut äh ähm bene allora certo oké",
    "thanks": "gracias merci danke grazie obrigado obrigada bedankt",
    "email": "correo electrónico courriel",
    "address": "adresse dirección indirizzo endereço adres",
    "dollars": "dólares dollari pesos francs franken reais céntimos centimes",
    "percent": "pourcent prozent procent",
    "years": "años ans jahre jahren anni anos jaar",
    "days": "días jours tage tagen giorni dias dagen",
    "minutes": "minutos minuten minuti",
    "hours": "horas heures uhr stunden ore uur",
    "meters": "metros mètres metri kilómetros kilomètres chilometri quilômetros",
    "people": "personas personnes menschen personen persone pessoas mensen",
}
_ENGLISH = {word: english for english, words in _COUNTERPARTS.items() for word in words.split()}
for _months in _MONTHS_IN.values():
    _ENGLISH |= zip(_months.split(), MONTHS, strict=True)

# For each kind: the phrases that announce such a secret, and the words that only make it likely.
CUES = {
    "card": (
        r"n[uú]m[eé]ro (?:d\w+ )?(?:\w+ ){0,2}(?:tarjeta|carte|carta|cartão)"
        r"|\w*kartennummer|\w*(?:kaart|pas|card)nummer"
        r"|c[oó]d\w+ d[ei] (?:seguridad|sécurité|sicurezza|segurança)|cryptogramme|prüf(?:nummer|ziffer)"
        r"|sicherheitscode|beveiligingscode",
        r"tarjeta|carte|carta|cartão|\w*karte|\w*kaart|creditcard",
    ),
    "account": (
        r"n[uú]m[eé]ro (?:d\w+ )?(?:\w+ ){0,2}(?:cuenta|compte|cont[oa]|cliente?|póliza|polizza)|rib"
        r"|(?:konto|kunden|vertrags|rekening|klant|polis)nummer",
        "cuenta|compte|konto|cont[oa]|rekening",
    ),
    "phone": (
        r"n[uú]m[eé]ro (?:d\w+ )?(?:\w+ ){0,2}(?:t[eé]l[eé](?:f|ph)on[eo]|móvil|portable|cel+ulare?"
        r"|telemóvel)|(?:telefoo?n|handy|ruf|mobil|mobiele )nummer|my n[uú]mm?[eé]ro?",
        r"t[eé]l[eé](?:f|ph)oo?n[eo]?|móvil|portable|handy|cel+ulare?|telemóvel|mobiel"
        r"|joindre|rappeler|erreichen|localizarle|llamarle|contattar\w+|contactá|bereiken",
    ),
    "email": (r"e?-?mailadres(?:se)?|posta elettronica|correio", "mail"),
    "id": (
        r"pasaporte|passeport|passaport[eo]|paspoort(?:nummer)?|(?:reise)?passnummer|reisepass"
        r"|dni|nie(?= is)|nif|cpf|bsn"
        r"|\w*ausweis(?:nummer)?|segur\w+ social|sécurité sociale|codice fiscale|burgerservicenummer"
        r"|(?:sozialversicherungs|steuer|führerschein|rijbewijs)nummer|(?:carte|carta) d.identit[éà]"
        r"|(?:permis|permiso|carné|carnet) de conduc?ire?",
        "identidade?|führerschein|rijbewijs|patente",
    ),
    "password": (
        r"contraseña|clave|mot de passe|code (?:secret|confidentiel)|passwort|kennwort|geheimzahl|senha"
        r"|palavra-passe|wachtwoord|pincode|parola d.ordine",
        "geheimnummer",
    ),
    "birth_date": (
        r"(?:fecha|date|data) d[ei] (?:nacimiento|naissance|nascita|nascimento)|geb(?:urts|oorte)datum",
        "nací|nació|nacid[oa]|née?|geboren|geburtstag|nat[oa]|nasci|nasceu|nascid[oa]|cumpleaños",
    ),
    "number": (r"c[oó]digo postal|code postal|postleitzahl", "c[oó]digo|codice"),
    "ending": (
        r"termina (?:en|em|con|and)|termine par|endet (?:auf|mit)|eindigt op",
        "dígitos|chiffres|ziffern|cifre",
    ),
    "amount": (
        r"importe|saldo|precio|montant|solde|prix|betrag|preis|importo|prezzo|valor|bedrag|prijs",
        "pagar|payer",
    ),
}

_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
# A short stretch may have the wrong language. "Once" and "due" are English, but three such in a row are not.
_FEWEST_FOREIGN_NUMBERS = 3


def searched_words(words: Sequence[str], language: str) -> list[str]:
    """Return each word as it is searched. A number's last word has its digits, and its others are empty."""
    searched, offsets = list(words), list(accumulate(map(len, words), initial=0))
    for start, end, digits in sorted(_numbers("".join(words), language), reverse=True):
        first, last = bisect_right(offsets, start) - 1, bisect_right(offsets, end - 1) - 1
        old = "".join(searched[first : last + 1])
        new = old[: start - offsets[first]] + digits + old[end - offsets[first] :]
        searched[first : last + 1] = [""] * (last - first) + [new]
    if language not in OTHER_LANGUAGES:
        return searched
    return [_WORD.sub(_in_english, word) for word in searched]


def _in_english(word: re.Match[str]) -> str:
    return _ENGLISH.get(word[0].lower().replace("’", "'"), word[0])


def _numbers(text: str, language: str) -> Iterator[Match]:
    """Yield the numbers of the text's own language, and the runs that only another language explains."""
    taken: set[int] = set()
    for candidate in sorted(OTHER_LANGUAGES, key=lambda code: code != language):
        for found in runs_of_numbers(text if candidate == language else text.replace(",", " "), candidate):
            run = [Match(number.start, number.end, number.digits) for number in found]
            places = range(run[0].start, run[-1].end)
            if (candidate == language or len(run) >= _FEWEST_FOREIGN_NUMBERS) and taken.isdisjoint(places):
                taken.update(places)
                yield from run
