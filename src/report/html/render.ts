import { hash } from 'node:crypto';
import type { RunRecord } from '../../record/schema.ts';
import { formatHeadline } from '../content/headline.ts';
import { escapeXml } from '../escape.ts';
import type { ReportFormat, TrialFileReader } from '../report-format.ts';
import { loadPageAsset } from './assets.ts';
import { collectEmbeddedFiles } from './embed-files.ts';

/**
 * The policy allows only `scripts`, and no network source of any type. The frame of an HTML preview inherits it, which
 * is why it allows inline styles. The only worker is that of PDF.js.
 */
function createSecurityPolicy(scripts: string[]): string {
  return [
    "default-src 'none'",
    `script-src ${scripts.map((script) => `'sha256-${hash('sha256', script, 'base64')}'`).join(' ')}`,
    "style-src 'unsafe-inline'",
    'img-src data:',
    'font-src data:',
    'worker-src blob:',
    "base-uri 'none'",
    "form-action 'none'",
  ].join('; ');
}

/** In a script element, only `</` and `<!` have a meaning to the HTML parser. */
const renderJsonElement = (id: string, value: unknown) =>
  `<script type="application/json" id="${id}">${JSON.stringify(value).replaceAll('</', '<\\/').replaceAll('<!', '\\u003c!')}</script>`;

/** Each file has an element of its own, so that the page reads only the files that it shows. */
const renderFileElement = ([sha256, base64]: [string, string]) =>
  `<script type="text/plain" id="file-${escapeXml(sha256)}">${base64}</script>`;

/** Renders one file with the record, the trials' files that `readFile` returns, and the page's code. */
export function renderHtml(record: RunRecord, readFile: TrialFileReader = () => undefined): string {
  const { verdict, reason } = formatHeadline(record);
  const { files, hasPdf } = collectEmbeddedFiles(record, readFile);
  const script = loadPageAsset('main.js');
  // The page evaluates these when it first shows a PDF.
  const pdfScripts = hasPdf ? { library: loadPageAsset('pdf.js'), worker: loadPageAsset('pdf-worker.js') } : null;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${createSecurityPolicy(pdfScripts ? [script, pdfScripts.library] : [script])}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>skillgate: ${verdict}</title>
<style>${loadPageAsset('style.css')}</style>
</head>
<body>
<noscript><h1>${verdict}</h1><p>${escapeXml(reason)}</p><p>The rest of this report needs JavaScript.</p></noscript>
${renderJsonElement('record', record)}
${renderJsonElement('omitted-files', files.omissionReasons)}
${files.base64Contents.map(renderFileElement).join('')}
${renderJsonElement('pdf-scripts', pdfScripts)}
<script>${script}</script>
</body>
</html>
`;
}

export const HTML_FORMAT: ReportFormat = {
  fileName: 'report.html',
  isOwnContent: (text) => text.includes('<title>skillgate: ') && text.includes('id="record"'),
  render: renderHtml,
};
