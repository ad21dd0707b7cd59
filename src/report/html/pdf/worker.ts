// The module starts to handle messages when it is evaluated in a worker.
import 'pdfjs-dist/legacy/build/pdf.worker.mjs';
