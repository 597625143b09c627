"""Published packages, used as their manuals show: programs.py NAME FOLDER

Nothing here knows of weft. It prints the program's answer, and the seconds from loading its models
to the end of its work. FOLDER holds what `prepare` has made.
"""

import io
import json
import sys
import time
import wave
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
STORY = """The ferry left the harbour at seven. Gulls followed it as far as the lighthouse, and then
turned back. On deck, a boy counted the waves. His grandmother had brought bread, cheese and a flask
of tea. By noon the island was in sight. Nobody had lived there for forty years. The old school
still had its bell, and the boy rang it twice. They ate on the steps, with their backs to the wind.
A seal watched them from the rocks. When the ferry came again, it had begun to rain. The boy slept
all the way home. Next summer, he said, they would stay the night."""
SENTENCES = [f"{words.strip()}." for words in " ".join(STORY.split()).split(".") if words]
Work = Callable[[], Any]


def voice(folder: Path) -> Any:
    from piper import PiperVoice

    return PiperVoice.load(folder / VOICE)


def speak(speaker: Any, text: str) -> Any:
    """Without the voice's own noise, so that it always sounds the same."""
    from piper import SynthesisConfig

    chunks = speaker.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    return np.concatenate([chunk.audio_float_array for chunk in chunks])


def prepare(folder: Path) -> Work:
    """Fetches and exports the models, and makes pages and a recording."""
    import cv2
    from huggingface_hub import hf_hub_download
    from optimum.exporters.onnx import main_export

    for name in (VOICE, f"{VOICE}.json"):
        hf_hub_download("rhasspy/piper-voices", name, local_dir=folder)
    main_export(MINILM, folder / "minilm", task="feature-extraction", library_name="transformers")
    main_export(SMOLLM2, folder / "smollm2", task="text-generation-with-past", do_validation=False)
    for number in range(4):
        page = np.full((420 + 90 * number, 1300, 3), 255, np.uint8)
        for row, line in enumerate(SENTENCES[number * 2 : number * 3 + 5]):
            cv2.putText(
                page, line, (20, 60 + 70 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (0, 0, 0), 2
            )
        cv2.imwrite(str(folder / f"page_{number}.png"), page)
    speaker = voice(folder)
    sound = np.concatenate([np.pad(speak(speaker, line), (0, 20000)) for line in SENTENCES])
    sound = np.interp(np.arange(0, len(sound), 22050 / 16000), np.arange(len(sound)), sound)
    with wave.open(str(folder / "story.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes((sound * 32767).astype("<i2").tobytes())
    return list


def rapidocr(folder: Path) -> Work:
    from rapidocr_onnxruntime import RapidOCR

    def work() -> Any:
        engine = RapidOCR()
        return [engine(page)[0] for page in sorted(folder.glob("page_*.png"))]

    return work


def magika(folder: Path) -> Work:
    from magika import Magika

    files = [path for path in Path(np.__file__).parent.glob("**/*.*") if path.suffix != ".pyc"]
    contents = [path.read_bytes()[:100_000] for path in sorted(files)[::4]]

    def work() -> Any:
        engine = Magika()
        results = (engine.identify_stream(io.BytesIO(content)) for content in contents)
        return [[result.output.label, result.score] for result in results]

    return work


def silero_vad(folder: Path) -> Work:
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    with wave.open(str(folder / "story.wav")) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    sound = torch.from_numpy(np.tile(samples, 4).astype(np.float32) / 32768)
    return lambda: get_speech_timestamps(sound, load_silero_vad(onnx=True))


def piper(folder: Path) -> Work:
    def work() -> Any:
        speaker = voice(folder)
        sounds = [speak(speaker, line) for line in SENTENCES]
        return [[len(sound), *sound[::500].tolist()] for sound in sounds]

    return work


def optimum_features(folder: Path) -> Work:
    from optimum.onnxruntime import ORTModelForFeatureExtraction
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder / "minilm")
    batches = [SENTENCES[first:end] for end in range(1, 13) for first in range(end)]
    inputs = [tokenizer(batch, padding=True, return_tensors="pt") for batch in batches]

    def work() -> Any:
        model = ORTModelForFeatureExtraction.from_pretrained(folder / "minilm")
        return [model(**batch).last_hidden_state[:, 0, ::16].tolist() for batch in inputs]

    return work


def optimum_generation(folder: Path) -> Work:
    from optimum.onnxruntime import ORTModelForCausalLM
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder / "smollm2")
    prompt = tokenizer(" ".join(SENTENCES[:5]), return_tensors="pt")

    def work() -> Any:
        model = ORTModelForCausalLM.from_pretrained(folder / "smollm2")
        tokens = model.generate(**prompt, min_new_tokens=96, max_new_tokens=96, do_sample=False)
        return tokenizer.decode(tokens[0])

    return work


PROGRAMS = {
    p.__name__: p
    for p in (rapidocr, magika, silero_vad, piper, optimum_features, optimum_generation)
}


def main() -> None:
    import onnxruntime

    work = (PROGRAMS | {"prepare": prepare})[sys.argv[1]](Path(sys.argv[2]))
    start = time.perf_counter()
    answer = work()
    seconds = time.perf_counter() - start
    print(json.dumps({"runtime": onnxruntime.__name__, "seconds": seconds, "answer": answer}))


if __name__ == "__main__":
    main()
