"""Observe the audio that a page schedules through the Web Audio API."""

from tests.support.servers import wait_until


def record_scheduled_audio(page):
    """Keep the peak amplitude of the latest scheduled buffer in `window.scheduledPeak`."""
    page.evaluate(
        """() => {
          const { start } = AudioBufferSourceNode.prototype;
          AudioBufferSourceNode.prototype.start = function (...args) {
            window.scheduledPeak = this.buffer.getChannelData(0).reduce((peak, value) => Math.max(peak, value), 0);
            start.apply(this, args);
          };
        }"""
    )


def wait_for_scheduled_peak(page, condition):
    """Wait until `condition`, a JavaScript expression in `peak`, holds for the latest scheduled buffer."""
    wait_until(lambda: page.evaluate(f"((peak) => {condition})(window.scheduledPeak)"), f"audio with {condition}")
