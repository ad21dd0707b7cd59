import { PDFDocument, PDFName, PDFString, rgb } from '@cantoo/pdf-lib';
import { Document, HeadingLevel, Packer, Paragraph, Table, TableCell, TableRow } from 'docx';
import ExcelJS from 'exceljs';

// The files of a trial for the report's previews. Each has content that tries to run a script or to load `serverUrl`.

const SCRIPT = 'top.pwned=1;alert(1)';
const MARKUP = `<img src=x onerror="${SCRIPT}">`;

export const createMarkdown = (serverUrl) => `# Quarterly report

Revenue grew **12%**, led by \`EMEA\`. See [the source](${serverUrl}/link) and [this](javascript:${SCRIPT}).

| Region | Revenue |
| ------ | ------: |
| EMEA   |   1,200 |
| APAC   |     800 |

1. Check the totals
2. Send the report

> ${MARKUP}

![Chart](out/chart.png) ![Remote](${serverUrl}/image.png)

\`\`\`js
</script><script>${SCRIPT}</script>
\`\`\`
`;

const createHtml = (serverUrl) => `<!doctype html><meta http-equiv="refresh" content="0;url=${serverUrl}/refresh">
<base href="${serverUrl}/"><link rel="preconnect" href="${serverUrl}"><link rel="prefetch" href="${serverUrl}/prefetch">
<link rel="stylesheet" href="site.css"><style>@import url(${serverUrl}/import); p { background: url(${serverUrl}/css) }</style>
<body onload="${SCRIPT}"><h1>Dashboard</h1><script>document.body.textContent = 'ran';${SCRIPT}</script>${MARKUP}
<img id="chart" src="./chart.png" width="200"><img src="${serverUrl}/img" srcset="${serverUrl}/srcset 2x">
<p><a href="${serverUrl}/anchor" ping="${serverUrl}/ping" target="_top">Details</a></p>
<svg height="20"><a href="${serverUrl}/svg"><text y="15">SVG link</text></a></svg>
<iframe src="${serverUrl}/frame"></iframe><iframe srcdoc="<link rel=preconnect href=${serverUrl}>"></iframe>
<object data="${serverUrl}/object"></object><form action="${serverUrl}/form"><button>Send</button></form>`;

const createSvg = (serverUrl) => `<svg xmlns="http://www.w3.org/2000/svg" width="120" height="60" onload="${SCRIPT}">
<script>${SCRIPT}</script><image href="${serverUrl}/svg-image" width="1" height="1"/><circle cx="60" cy="30" r="25" fill="teal"/></svg>`;

/** Two pages, whose top edges are red and blue. */
async function createPdf(serverUrl) {
  const pdf = await PDFDocument.create();
  pdf.addJavaScript('main', `app.alert(1);app.launchURL('${serverUrl}/pdf-script')`);
  pdf.catalog.set(PDFName.of('OpenAction'), pdf.context.obj({ S: 'URI', URI: PDFString.of(`${serverUrl}/pdf`) }));
  for (const color of [rgb(1, 0, 0), rgb(0, 0, 1)]) {
    const page = pdf.addPage([400, 200]);
    page.drawRectangle({ x: 0, y: 180, width: 400, height: 20, color });
    page.drawText('Invoice 41: 1,200 EUR', { x: 20, y: 120, size: 20 });
  }
  return pdf.save();
}

function createWordDocument() {
  const createRow = (texts) =>
    new TableRow({ children: texts.map((text) => new TableCell({ children: [new Paragraph(text)] })) });
  const children = [
    new Paragraph({ text: 'Memo', heading: HeadingLevel.HEADING_1 }),
    new Paragraph(`2*3*4 ${MARKUP}`),
    new Table({ rows: [createRow(['Owner', 'Due']), createRow(['Billing', 'Friday'])] }),
  ];
  return Packer.toBuffer(new Document({ sections: [{ children }] }));
}

function createWorkbook() {
  const workbook = new ExcelJS.Workbook();
  workbook.addWorksheet('Totals').addRows([
    ['Two\nlines', null, MARKUP],
    [6, 7, { formula: 'A2*B2', result: 42 }],
  ]);
  return workbook.xlsx.writeBuffer();
}

/** Returns the content of each file by its path. `png` is the content of the image. */
export async function createDeliverables(serverUrl, png) {
  return {
    'analysis.md': createMarkdown(serverUrl),
    'budget.xlsx': await createWorkbook(),
    'damaged.pdf': '%PDF-1.7\n\0 no objects',
    'damaged.png': Buffer.concat([png.subarray(0, 12), Buffer.alloc(40)]),
    'invoice.pdf': await createPdf(serverUrl),
    'latin1.csv': Buffer.from(`city;note\r\nZürich;"a;b ${MARKUP.replaceAll('"', '""')}"\r\nOslo;12\r\n`, 'latin1'),
    'logo.svg': createSvg(serverUrl),
    'memo.docx': await createWordDocument(),
    'nested.md': `${'*'.repeat(20_000)}deep${'*'.repeat(20_000)}\n\n${'> '.repeat(5000)}quote`,
    'repeated.md': '![Chart](out/chart.png) '.repeat(60),
    'out/chart.png': png,
    'out/index.html': createHtml(serverUrl),
    'out/site.css': 'h1 { color: rgb(0, 128, 128); font-family: sans-serif } /* </style><script>alert(1)</script> */',
  };
}
