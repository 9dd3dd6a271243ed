from playwright.sync_api import expect


def test_reversed_frequency_range_shows_an_error_and_is_not_applied(workspace, plot):
    page = plot.page
    error_message = page.locator(".frequency-range-error")

    def set_limit(field_label, value):
        page.get_by_label(field_label).fill(value)
        plot.press("Enter")
        return plot.evaluate_script("[spectrogram.view.low_hz, spectrogram.view.high_hz]")

    page.get_by_text("Display", exact=True).click()
    assert set_limit("To (Hz)", "2000") == [0, 2000]
    assert set_limit("From (Hz)", "5000") == [0, 2000]
    expect(error_message).to_have_text("From (5000 Hz) must be below To (2000 Hz).")
    assert set_limit("To (Hz)", "30000") == [5000, 11_025]
    expect(error_message).to_be_hidden()
    assert set_limit("From (Hz)", "12000") == [5000, 11_025]
    expect(error_message).to_contain_text("highest frequency (11025 Hz)")
    page.locator("[data-action=reset-display]").click()
    expect(error_message).to_be_hidden()

    page.goto(f"{workspace.path}?low_hz=4000&high_hz=1000")
    expect(page.locator("#notices")).to_contain_text("low_hz (4000) is above high_hz (1000)")
    assert plot.evaluate_script("[spectrogram.view.low_hz, spectrogram.view.high_hz]") == [1000, 4000]
