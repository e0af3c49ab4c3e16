// Every page works without this file. It only says what the browser is waiting for.

// A hidden tab asks the service nothing.
document.addEventListener("htmx:before:request", (event) => {
  if (document.hidden) event.preventDefault();
});

// A region that could not refresh itself says so, until a later answer replaces it.
for (const failure of ["htmx:error", "htmx:response:error"]) {
  document.addEventListener(failure, (event) => event.target.classList?.add("stalled"));
}

// A form can still be sent again, since its first answer may be lost. Steps are safe to repeat.
document.addEventListener("submit", (event) => event.submitter?.classList.add("sending"));
addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll(".sending")) button.classList.remove("sending");
});
