// PDF.js assigns its exports to `globalThis.pdfjsLib`. The legacy build also supports older browsers.
import 'pdfjs-dist/legacy/build/pdf.mjs';
