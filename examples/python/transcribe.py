"""Writes down a recording's speech with Whisper-tiny: transcribe.py DECODER.onnx FILE

The decoder is Optimum's merged one, and encoder_model.onnx lies beside it.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr
import weft
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

REPOSITORY = "openai/whisper-tiny"
RATE, WINDOW, HOP, BANDS = 16000, 400, 160, 80
PIECE = 30 * RATE
MAX_TOKENS = 224
Floats = NDArray[np.float32]


def mel_filters() -> Floats:
    """Triangles of equal area on Slaney's scale, which is linear up to 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(hertz, c, [0, 2 / (c[2] - c[0]), 0]) for c in corners], np.float32)


def log_mel(samples: Floats) -> Floats:
    padded = np.pad(np.pad(samples, (0, PIECE - len(samples))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[:-1:HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2
    levels = np.log10(np.maximum(mel_filters() @ power.T, 1e-10))
    return np.asarray((np.maximum(levels, levels.max() - 8) + 4) / 4, np.float32)


def pieces(samples: Floats) -> Iterator[Floats]:
    """Of at most 30 s, each cut at the quietest tenth of a second in its last five."""
    while len(samples) > PIECE:
        tenths = samples[PIECE - 5 * RATE : PIECE].reshape(50, -1)
        end = PIECE - 5 * RATE + int((np.argmin(tenths.std(axis=1)) + 0.5) * RATE / 10)
        yield samples[:end]
        samples = samples[end:]
    yield samples


class Whisper:
    def __init__(self, decoder: Path) -> None:
        self.tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
        self.settings = json.loads(
            Path(hf_hub_download(REPOSITORY, "generation_config.json")).read_bytes()
        )
        self.encoder = weft.Model(decoder.with_name("encoder_model.onnx"))
        self.decoder = weft.Model(decoder, last_logits_only=True).session()
        self.decoder.tie_cache()

    def transcribe(self, samples: Floats) -> str:
        settings = self.settings
        encoded = self.encoder(log_mel(samples)[None])

        def logits_after(tokens: list[int]) -> Floats:
            return np.asarray(
                self.decoder(input_ids=[tokens], encoder_hidden_states=encoded)[0, -1]
            )

        self.decoder.reset_state()
        logits = logits_after([settings["decoder_start_token_id"]])
        language = max(settings["lang_to_id"].values(), key=lambda token: float(logits[token]))
        # A merged decoder's later steps take one token each.
        for token in (
            language,
            settings["task_to_id"]["transcribe"],
            settings["no_timestamps_token_id"],
        ):
            logits = logits_after([token])
        text: list[int] = []
        while len(text) < MAX_TOKENS:
            logits[settings["suppress_tokens"]] = -np.inf
            token = int(np.argmax(logits[: settings["eos_token_id"] + 1]))
            if token == settings["eos_token_id"]:
                break
            text.append(token)
            logits = logits_after([token])
        return str(self.tokenizer.decode(text)).strip()


def main() -> None:
    try:
        sound, rate = soundfile.read(sys.argv[2], dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        sys.exit(f"{error} WAV, FLAC, MP3 and Ogg files will do.")
    samples = soxr.resample(sound.mean(axis=1), rate, RATE)
    whisper = Whisper(Path(sys.argv[1]))
    start = time.perf_counter()
    for piece in pieces(samples):
        if piece.any():  # of pure silence the model would make up words
            print("".join(filter(str.isprintable, whisper.transcribe(piece))), flush=True)
    print(
        f"[{len(samples) / RATE:.1f} s of sound in {time.perf_counter() - start:.2f} s]",
        file=sys.stderr,
    )


if __name__ == "__main__":
    main()
