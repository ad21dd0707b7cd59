import { posix } from 'node:path';
import type { XmlElement } from '@rgrove/parse-xml';
import { decodeText } from '../../../core/decode-text.ts';
import { MIB } from '../../../record/evidence-limits.ts';
import type { DecompressionBudget } from '../decompression-budget.ts';
import { readZipEntries, type ZipEntry } from '../zip.ts';
import { getAttribute, getChildren, getName } from './xml.ts';

/** A parsed tree takes about 30 times the memory of its source. */
const MAX_XML_BYTES = 16 * MIB;

/** One XML file of an Office document. */
export interface OfficePart {
  root: XmlElement;
  /** Opens the part with this relationship ID. Rejects if it is missing. */
  openById(id: string | undefined): Promise<OfficePart>;
  /** Opens the related parts whose relationship type ends in `/<type>`. */
  openByType(type: string): Promise<OfficePart[]>;
}

/** Throws unless the root element of `part` is `name`, as when a workbook has the extension of a Word document. */
export function assertRootName(part: OfficePart, name: string): void {
  if (getName(part.root) !== name) throw new Error(`its main part is not a ${name}`);
}

/** Opens the main part of a Word, Excel or PowerPoint file. */
export async function openOfficePackage(bytes: Buffer, budget: DecompressionBudget): Promise<OfficePart> {
  const { parseXml } = await import('@rgrove/parse-xml');
  const entries = new Map<string, ZipEntry>();
  for await (const entry of readZipEntries(bytes, budget)) entries.set(`/${entry.name.toLowerCase()}`, entry);
  let xmlBytes = 0;

  async function parsePart(path: string): Promise<XmlElement> {
    const entry = entries.get(path);
    if (!entry) throw new Error(`it has no part ${path}`);
    xmlBytes += entry.size;
    if (xmlBytes > MAX_XML_BYTES) throw new Error(`it has more than ${MAX_XML_BYTES / MIB} MiB of XML`);
    return parseXml(decodeText(await entry.read())).root as XmlElement;
  }

  async function readRelationships(directory: string, fileName: string): Promise<Omit<OfficePart, 'root'>> {
    const path = posix.join(directory, '_rels', `${fileName}.rels`);
    const relationships = entries.has(path) ? getChildren(await parsePart(path)) : [];
    const relationshipsById = new Map(relationships.map((element) => [getAttribute(element, 'Id'), element]));
    const openTarget = (element: XmlElement) =>
      openPart(posix.resolve(directory, getAttribute(element, 'Target') ?? '').toLowerCase());
    return {
      async openById(id) {
        const relationship = relationshipsById.get(id);
        if (!relationship) throw new Error(`${path} has no relationship ${id}`);
        return openTarget(relationship);
      },
      openByType: (type) =>
        Array.fromAsync(
          relationships.filter((element) => getAttribute(element, 'Type')?.endsWith(`/${type}`)),
          openTarget,
        ),
    };
  }

  async function openPart(path: string): Promise<OfficePart> {
    return { root: await parsePart(path), ...(await readRelationships(posix.dirname(path), posix.basename(path))) };
  }

  const [mainPart] = await (await readRelationships('/', '')).openByType('officeDocument');
  if (!mainPart) throw new Error('it is a ZIP archive without an Office document');
  return mainPart;
}
