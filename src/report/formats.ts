import { HTML_FORMAT } from './html/render.ts';
import { JUNIT_FORMAT } from './junit.ts';
import { MARKDOWN_FORMAT } from './markdown/format.ts';

/** Every run writes each of these, and `skillgate report --format NAME` prints one. */
export const REPORT_FORMATS = { markdown: MARKDOWN_FORMAT, html: HTML_FORMAT, junit: JUNIT_FORMAT };

const formatNames = Object.keys(REPORT_FORMATS);

/** The names of the formats, for a message. */
export const FORMAT_CHOICES = `${formatNames.slice(0, -1).join(', ')} or ${formatNames.at(-1)}`;
