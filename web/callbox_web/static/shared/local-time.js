// Converts the server's UTC times to the browser's time zone, and writes that zone into the forms' `zone` fields.
const dateTimeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

function localiseTimes() {
  for (const time of document.querySelectorAll("time")) {
    if (time.textContent.endsWith("UTC")) time.textContent = dateTimeFormat.format(new Date(time.dateTime));
  }
}

for (const field of document.querySelectorAll("input[type=hidden][name=zone]")) {
  field.setAttribute("value", dateTimeFormat.resolvedOptions().timeZone);
}
document.addEventListener("htmx:after:swap", localiseTimes);
localiseTimes();
