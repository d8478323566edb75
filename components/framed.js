// For a page inside another's frame, as on a Hugging Face Space.

if (window.parent !== window) {
  // Gradio then sizes the frame to the window, and not to its own components, which the stage lies over.
  document.documentElement.dataset.gradioCover = "";

  // A browser that blocks other sites' cookies also denies their storage. Work then lasts as long as the page.
  for (const name of ["localStorage", "sessionStorage"]) {
    try {
      window[name].getItem("");
    } catch {
      const items = new Map();
      const getItem = (key) => items.get(key) ?? null;
      const value = { getItem, setItem: items.set.bind(items), removeItem: items.delete.bind(items) };
      Object.defineProperty(window, name, { value });
    }
  }

  // ZeroGPU learns whose quota a job spends from headers that the Hub's page hands out. Gradio asks for its own calls.
  const plainFetch = window.fetch;
  window.fetch = async (address, options) => {
    const startsJob = options?.method === "POST" && /\/studio\/jobs\/\w+$/.test(address);
    if (!(startsJob && window.supports_zerogpu_headers)) return plainFetch(address, options);
    const { port1, port2 } = new MessageChannel();
    const answer = new Promise((resolve) => {
      port1.onmessage = ({ data }) => resolve(data);
    });
    window.parent.postMessage("zerogpu-headers", "https://huggingface.co", [port2]);
    return plainFetch(address, { ...options, headers: { ...options.headers, ...(await answer) } });
  };
}
