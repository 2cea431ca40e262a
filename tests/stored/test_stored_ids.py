"""IDs and texts that earlier releases handed out read as they did, in every language."""

from datetime import datetime

from support.stored import V0_1, V0_2


def test_a_snowflake_and_its_base32(release, start, language):
    stored, process = release.drawn["snowflake"], start(language)
    decoded = process.decode(stored["id"])
    assert (decoded.unix_ms, decoded.fields) == (stored["unix_ms"], stored["fields"])
    assert (process.from_base32(stored["base32"]), process.to_base32(stored["id"])) == (stored["id"], stored["base32"])


def test_the_times_in_uniqids_uuids_and_object_ids(release, start, language):
    process = start(language)
    for text, written in release.drawn["times"].items():
        time = datetime.fromisoformat(written)
        if language == "node":
            # A Date holds whole milliseconds.
            time = time.replace(microsecond=time.microsecond // 1000 * 1000)
        assert process.time_of(text) == time, text


def test_encrypted_ids(start, language):
    process = start(language)
    for stored in V0_1.drawn["encrypted"]:
        key, tweak = bytes.fromhex(stored["key"]), bytes.fromhex(stored["tweak"])
        cipher = process.IdCipher(key, tweak=tweak, bits=stored["bits"])
        assert cipher.decrypt(stored["encrypted"]) == stored["id"]
        assert cipher.encrypt(stored["id"]) == stored["encrypted"]


def test_public_ids(start, language):
    process = start(language)
    for stored in V0_2.drawn["public"]:
        public = process.PublicIds(stored["prefix"], stored["keys"])
        assert (public.decode(stored["text"]), public.encode(stored["id"])) == (stored["id"], stored["text"])


def test_dated_ids(start, language):
    process = start(language)
    for stored in V0_2.drawn["dated"]:
        assert process.from_dated(stored["text"], stored["tz"]) == stored["id"]
        assert process.to_dated(stored["id"], stored["tz"]) == stored["text"]


def test_daily_numbers(start, language):
    process = start(language)
    for text in V0_2.drawn["stores"]["redis"]["daily"]:
        assert process.send("DailyCounter.parse", text.replace("-", "")).receive() == text
