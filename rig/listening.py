"""This module records what a page's player puts out, and finds that sound in a known recording."""

import numpy as np

from stenopool.pipeline.window import SAMPLE_RATE

# The buffers are long, so that a busy machine drops none.
_RECORD = """(sampleRate) => {
    const audio = document.querySelector("audio");
    if (window.recorded !== audio) {
        window.recorded?.recorder.disconnect();
        window.recorded = audio;
        const context = new AudioContext({sampleRate});
        const recorder = (audio.recorder = context.createScriptProcessor(16384, 1, 1));
        recorder.onaudioprocess = ({inputBuffer}) => {
            for (const sample of inputBuffer.getChannelData(0))
                if (sample || heard.length) heard.push(sample);
        };
        context.createMediaElementSource(audio).connect(recorder).connect(context.destination);
        addEventListener("click", () => context.resume(), true);
    }
    window.heard = [];
}"""
_TAKE = """async (count) => {
    for (let waits = 0; heard.length < count && waits < 1200; waits++)
        await new Promise((resolve) => setTimeout(resolve, 50));
    return heard.slice(0, count);
}"""


def heard_after(page, act, seconds=0.8):
    """Return the samples that the player puts out after the action, from the first that is not zero."""
    page.evaluate(_RECORD, SAMPLE_RATE)
    act()
    heard = np.array(page.evaluate(_TAKE, round(seconds * SAMPLE_RATE)), np.float32)
    assert len(heard), "The player stayed silent."
    return heard


def place_of(heard, speech):
    """Return the second of the speech at which the sound begins."""
    size = len(speech.audio) + len(heard)
    products = np.fft.irfft(np.fft.rfft(speech.audio, size) * np.fft.rfft(heard, size).conj(), size)
    start = int(np.abs(products[: len(speech.audio) - len(heard)]).argmax())
    likeness = abs(np.corrcoef(heard, speech.audio[start : start + len(heard)])[0, 1])
    assert likeness > 0.4, f"The sound is not from this recording: its best correlation is {likeness:.2f}."
    return start / SAMPLE_RATE
