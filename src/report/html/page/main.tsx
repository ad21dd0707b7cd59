import { render } from 'preact';
import type { RunRecord } from '../../../record/schema.ts';
import { readEmbeddedJson } from './embedded-data.ts';
import { Report } from './report.tsx';

const container = document.body.appendChild(document.createElement('div'));
render(<Report record={readEmbeddedJson<RunRecord>('record')} />, container);
