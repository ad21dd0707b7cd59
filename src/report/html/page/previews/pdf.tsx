import type * as PdfLibrary from 'pdfjs-dist';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { WorkspaceFile } from '../../../../record/trial.ts';
import { readEmbeddedJson } from '../embedded-data.ts';
import { getFileBytes } from '../file-content.ts';

// The browser's own viewer runs a PDF's scripts, and phones have none. PDF.js only draws the pages.

/** The length of the longer side of the canvas, in pixels. */
const CANVAS_SIZE = 1800;
const MAX_IMAGE_PIXELS = 50_000_000;

let pdfRuntime: { library: typeof PdfLibrary; workerUrl: string } | undefined;

function loadPdfRuntime() {
  if (pdfRuntime) return pdfRuntime;
  const { library, worker } = readEmbeddedJson<{ library: string; worker: string }>('pdf-scripts');
  // The security policy has the hash of this script, which defines `pdfjsLib`.
  document.head.append(Object.assign(document.createElement('script'), { text: library }));
  pdfRuntime = {
    library: Reflect.get(globalThis, 'pdfjsLib'),
    workerUrl: URL.createObjectURL(new Blob([worker], { type: 'text/javascript' })),
  };
  return pdfRuntime;
}

/** Parses `file` in a worker of its own, so that a PDF that never finishes blocks neither the page nor other PDFs. */
function openPdf(file: WorkspaceFile) {
  const { library, workerUrl } = loadPdfRuntime();
  const port = new Worker(workerUrl);
  const verbosity = library.VerbosityLevel.ERRORS;
  const { promise } = library.getDocument({
    data: getFileBytes(file),
    worker: library.PDFWorker.create({ port, verbosity }),
    maxImageSize: MAX_IMAGE_PIXELS,
    useWasm: false,
    verbosity,
  });
  return { promise, close: () => port.terminate() };
}

interface PdfPageProps {
  pdf: PdfLibrary.PDFDocumentProxy;
  pageNumber: number;
  onError(error: Error): void;
}

function PdfPage({ pdf, pageNumber, onError }: PdfPageProps) {
  const canvasRef = useRef<HTMLCanvasElement>(null);
  const [isRendered, setRendered] = useState(false);
  async function renderPage() {
    const page = await pdf.getPage(pageNumber);
    const canvas = canvasRef.current;
    if (!canvas) return;
    const { width, height } = page.getViewport({ scale: 1 });
    const viewport = page.getViewport({ scale: CANVAS_SIZE / Math.max(width, height) });
    Object.assign(canvas, { width: viewport.width, height: viewport.height });
    await page.render({ canvas, viewport }).promise;
    setRendered(true);
  }
  useEffect(() => void renderPage().catch(onError), []);
  return (
    <canvas ref={canvasRef} class="pdf-page" role="img" aria-label={`Page ${pageNumber}`} aria-busy={!isRendered} />
  );
}

export function PdfPreview({ file }: { file: WorkspaceFile }) {
  const [pdf, setPdf] = useState<PdfLibrary.PDFDocumentProxy>();
  const [error, setError] = useState<Error>();
  const [pageNumber, setPageNumber] = useState(1);
  useEffect(() => {
    const { promise, close } = openPdf(file);
    promise.then(setPdf, setError);
    return close;
  }, [file]);

  const errorNotice = error && <p class="callout not-measured">The PDF could not be rendered: {error.message}</p>;
  if (!pdf) return errorNotice ?? <p class="muted">Loading the PDF…</p>;
  const renderPageButton = (label: string, targetPage: number) => {
    const isInRange = targetPage >= 1 && targetPage <= pdf.numPages;
    function showPage() {
      setError(undefined);
      setPageNumber(targetPage);
    }
    // Not `disabled`, which would take the focus from the button on the last page.
    return (
      <button type="button" aria-disabled={!isInRange} onClick={isInRange ? showPage : undefined}>
        {label}
      </button>
    );
  };
  return (
    <>
      {pdf.numPages > 1 && (
        <div class="toolbar">
          <small>
            Page {pageNumber} of {pdf.numPages}
          </small>
          {renderPageButton('Previous page', pageNumber - 1)}
          {renderPageButton('Next page', pageNumber + 1)}
        </div>
      )}
      {errorNotice ?? <PdfPage key={pageNumber} pdf={pdf} pageNumber={pageNumber} onError={setError} />}
    </>
  );
}
