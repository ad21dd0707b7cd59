import { MAX_LISTED_FILES, MAX_TOTAL_TEXT_BYTES } from '../../../record/evidence-limits.ts';
import { isDocumentType } from '../../documents/media-type.ts';
import type { Checkout } from '../checkout/pool.ts';
import type { Sandbox } from '../sandbox.ts';
import { readEntry, readWorkspaceFile } from './read-file.ts';
import { type WorkspaceEntry, walkDirectory } from './walk.ts';

/** `content` is the text of a text file, or the bytes of a document. */
interface SnapshotFile {
  fingerprint: string;
  content?: string | Buffer;
}

/** The files of a workspace at one time. The unchanged files of a checkout are read on demand, from their originals. */
export class Snapshot {
  readonly #files = new Map<string, SnapshotFile>();
  readonly #checkoutEntries = new Map<string, WorkspaceEntry>();
  readonly #checkout: Checkout | undefined;
  #remainingBytes = MAX_TOTAL_TEXT_BYTES;

  /** Creates a snapshot without files. */
  constructor(checkout?: Checkout) {
    this.#checkout = checkout;
  }

  static async create(sandbox: Sandbox, checkout?: Checkout): Promise<Snapshot> {
    const snapshot = new Snapshot(checkout);
    for await (const entry of walkDirectory(sandbox.host.workspace)) {
      if (entry.kind !== 'unread' && checkout?.isUnchanged(entry.path))
        snapshot.#checkoutEntries.set(entry.path, entry);
      else if (snapshot.#files.size < MAX_LISTED_FILES) snapshot.#readFile(sandbox.host.workspace, entry);
      else if (!checkout) break;
    }
    return snapshot;
  }

  #readFile(root: string, entry: WorkspaceEntry): void {
    const { fingerprint, text, bytes, mediaType } = readEntry(root, entry);
    const readContent = () => (isDocumentType(mediaType) ? readWorkspaceFile(root, { ...entry, bytes }) : text);
    const content = ((text?.length ?? bytes) <= this.#remainingBytes && readContent()) || undefined;
    this.#remainingBytes -= content?.length ?? 0;
    this.#files.set(entry.path, { fingerprint, content });
  }

  getFile(path: string): SnapshotFile | undefined {
    const entry = this.#checkoutEntries.get(path);
    if (entry && this.#checkout && !this.#files.has(path)) this.#readFile(this.#checkout.originalsDirectory, entry);
    return this.#files.get(path);
  }

  hasFile(path: string): boolean {
    return this.#files.has(path) || this.#checkoutEntries.has(path);
  }

  listPaths(): string[] {
    return [...new Set([...this.#files.keys(), ...this.#checkoutEntries.keys()])];
  }

  /** Whether `entry` is a file of the checkout that is unchanged now. It does not read the file. */
  isUnchangedInCheckout({ path, kind }: WorkspaceEntry): boolean {
    return kind !== 'unread' && this.#checkoutEntries.has(path) && this.#checkout?.isUnchanged(path) === true;
  }
}
