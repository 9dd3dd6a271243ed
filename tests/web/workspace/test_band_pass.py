from tests.support.playback import record_scheduled_audio, wait_for_scheduled_peak


def test_band_pass_applies_to_the_audio_that_is_playing(plot):
    page, checkbox = plot.page, plot.page.get_by_label("Band-pass")
    record_scheduled_audio(page)
    # The view holds the 2 kHz tone in time, but not in frequency.
    plot.evaluate_script(
        "spectrogram.settings.set({loop: true}) ?? spectrogram.setView({start_s: 1.5, end_s: 3, low_hz: 5000})"
    )
    page.locator("[data-action=play]").click()
    wait_for_scheduled_peak(page, "peak < 0.1")

    checkbox.uncheck()
    wait_for_scheduled_peak(page, "peak > 0.2")
    checkbox.check()
    wait_for_scheduled_peak(page, "peak < 0.1")
