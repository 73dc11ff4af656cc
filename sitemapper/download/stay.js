// Runs before a page's own scripts. The page stays where it is and submits nothing.
(() => {
  HTMLFormElement.prototype.submit = () => {};
  addEventListener("submit", (event) => event.preventDefault(), true);
  window.open = () => null;
  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;

  // Where a script tries to go becomes a link, which the crawl follows by its own rules.
  window.navigation?.addEventListener("navigate", (event) => {
    if (event.destination.sameDocument || !event.cancelable) return;
    event.preventDefault();
    if (event.formData || event.sourceElement?.closest("form")) return;
    const refresh = document.createElement("meta");
    refresh.httpEquiv = "refresh";
    refresh.content = `86400; url=${event.destination.url}`;
    document.head?.append(refresh);
  });
})();
