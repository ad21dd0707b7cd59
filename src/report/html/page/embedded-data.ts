/** Parses the JSON of the element `id`, which `renderHtml` wrote. */
export const readEmbeddedJson = <T>(id: string): T => JSON.parse(document.getElementById(id)?.textContent ?? '');
