import io

from callbox.audio.io.decoder import decode_audio
from tests.audio.file_builders import RATE, build_chunk, build_wav, make_chirp, to_pcm16


def test_a_tag_that_is_not_utf8_does_not_prevent_decoding():
    tags = build_chunk(b"LIST", b"INFO" + build_chunk(b"INAM", "Öland".encode("latin-1") + b"\0"))

    info = decode_audio(io.BytesIO(build_wav(to_pcm16(make_chirp()), before=tags)), io.BytesIO())

    assert info.frames == RATE
