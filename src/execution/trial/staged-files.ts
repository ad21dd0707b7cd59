import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createTemporaryDirectory, removeTree } from '../../core/temporary-directory.ts';
import { type FileReader, hashBytes, readVerifiedFile } from '../../record/saved-files.ts';

/** Holds a trial's files on disk from their collection until the trial is saved. Its commands can change the originals. */
export class StagedFiles {
  #directory?: string;

  /** Returns the `sha256` by which `read` finds `bytes`. */
  add(bytes: Buffer): string {
    this.#directory ??= createTemporaryDirectory();
    const sha256 = hashBytes(bytes);
    writeFileSync(join(this.#directory, sha256), bytes);
    return sha256;
  }

  readonly read: FileReader = ({ sha256 }) =>
    this.#directory && sha256 ? readVerifiedFile(this.#directory, sha256, sha256) : undefined;

  async remove(): Promise<void> {
    if (this.#directory) await removeTree(this.#directory);
  }
}
