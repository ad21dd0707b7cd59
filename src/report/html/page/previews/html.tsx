import DOMPurify from 'dompurify';
import { useContext, useMemo } from 'preact/hooks';
import type { WorkspaceFile } from '../../../../record/trial.ts';
import { stripControlCharacters } from '../../../escape.ts';
import { getFileText, getImageUrl, resolveFileReference, TrialFilesContext } from '../file-content.ts';

// The frame's sandbox blocks scripts, forms and pop-ups, and the page's security policy blocks fetches. Neither blocks
// the connections that a browser opens in advance for a `link`, a frame or an anchor, so the markup is sanitized too.

/** A file may be referenced any number of times, so the total of the inlined copies needs a limit. */
const MAX_INLINED_CHARACTERS = 30_000_000;
const URL_ATTRIBUTES = ['href', 'xlink:href', 'src', 'srcset', 'poster', 'background', 'action', 'formaction', 'ping'];

/** Replaces the references to images and style sheets that the trial wrote with their content. */
function inlineResources(page: Document, findFile: (reference: string) => WorkspaceFile | undefined): void {
  let remainingCharacters = MAX_INLINED_CHARACTERS;
  function loadResource(reference: string | null, load: (file: WorkspaceFile) => string | null | undefined) {
    const file = remainingCharacters > 0 ? findFile(reference ?? '') : undefined;
    const content = file && load(file);
    remainingCharacters -= content?.length ?? 0;
    return content;
  }
  for (const image of page.querySelectorAll('img[src]')) {
    const url = loadResource(image.getAttribute('src'), getImageUrl);
    if (url) image.setAttribute('src', url);
  }
  for (const link of page.querySelectorAll('link[rel~=stylesheet i]')) {
    const css = loadResource(link.getAttribute('href'), getFileText);
    if (!css) continue;
    const style = page.createElement('style');
    style.media = link.getAttribute('media') ?? '';
    style.textContent = css.replaceAll('<', '\\3c ');
    link.replaceWith(style);
  }
}

DOMPurify.addHook('uponSanitizeAttribute', (element, attribute) => {
  if (!URL_ATTRIBUTES.includes(attribute.attrName)) return;
  const isEmbeddedImage = attribute.attrName === 'src' && attribute.attrValue.startsWith('data:image/');
  const isSvgReference = element.localName !== 'a' && element instanceof SVGElement && attribute.attrValue[0] === '#';
  attribute.keepAttr = isEmbeddedImage || isSvgReference;
});

function createPreviewDocument(html: string, findFile: (reference: string) => WorkspaceFile | undefined): string {
  // A document from DOMParser is inert: it runs no script and loads no resource.
  const page = new DOMParser().parseFromString(html, 'text/html');
  inlineResources(page, findFile);
  const markup = DOMPurify.sanitize(page.documentElement.outerHTML, { WHOLE_DOCUMENT: true, ADD_TAGS: ['use'] });
  return `<!doctype html>${markup}`;
}

export function HtmlPreview({ text, path }: { text: string; path: string }) {
  const files = useContext(TrialFilesContext);
  const previewDocument = useMemo(
    () => createPreviewDocument(text, (reference) => resolveFileReference(files, path, reference)),
    [text, path, files],
  );
  return (
    <>
      <div class="html-preview">
        <iframe sandbox="" srcdoc={previewDocument} title={`Preview of ${stripControlCharacters(path)}`} />
      </div>
      <small>Scripts, links and remote resources are disabled in this preview.</small>
    </>
  );
}
