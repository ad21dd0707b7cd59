import type { ReportFormat } from '../report-format.ts';
import { renderMarkdown } from './summary.ts';

/** The size limit of a job summary. */
export const MARKDOWN_BYTES = 1_000_000;

export const MARKDOWN_FORMAT: ReportFormat = {
  fileName: 'report.md',
  isOwnContent: (text) => /^### \S+ skillgate: /.test(text),
  render: (record) => renderMarkdown(record, { limit: MARKDOWN_BYTES }),
};
