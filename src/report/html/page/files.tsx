import { useContext } from 'preact/hooks';
import { formatCount } from '../../../core/text.ts';
import type { Trial, WorkspaceFile } from '../../../record/trial.ts';
import { getPreviewType } from '../file-types.ts';
import { usePagination } from './controls.tsx';
import { formatByteCount, hasFileBytes } from './file-content.ts';
import { Item, TrialSection } from './item.tsx';
import { FilePreview } from './previews/file-preview.tsx';
import { containsMatch, SearchContext } from './search.ts';
import { Text } from './text.tsx';

const FILES_PER_PAGE = 50;
/** The number of files with a preview that start expanded. */
const MAX_EXPANDED_FILES = 2;

function describeFile(file: WorkspaceFile): string {
  const availability = !hasFileBytes(file) && (file.sha256 === undefined ? 'not saved' : 'not embedded');
  return [formatByteCount(file.bytes), availability].filter(Boolean).join(' · ');
}

const hasPreview = (file: WorkspaceFile) =>
  getPreviewType(file) !== 'source' && (file.text !== null || hasFileBytes(file));

function FileItem({ file, startsExpanded }: { file: WorkspaceFile; startsExpanded?: boolean }) {
  return (
    <Item name={file.path} description={describeFile(file)} texts={[file.text ?? '']} startsExpanded={startsExpanded}>
      {() => <FilePreview file={file} />}
    </Item>
  );
}

export function InputFiles({ trial }: { trial: Trial }) {
  const files = trial.evidence?.files.filter(({ written }) => !written) ?? [];
  return (
    <TrialSection title="Input files" isEmpty={files.length === 0}>
      {files.map((file) => (
        <FileItem key={file.path} file={file} />
      ))}
    </TrialSection>
  );
}

export function Files({ trial }: { trial: Trial }) {
  const { deletedFiles = [], omittedFileCount = 0 } = trial.evidence ?? {};
  const files = trial.evidence?.files.filter(({ written }) => written) ?? [];
  const pattern = useContext(SearchContext);
  const lastMatchIndex = files.findLastIndex((file) => containsMatch(file, pattern));
  const [visibleFiles, showMoreButton] = usePagination(files, FILES_PER_PAGE, 'file', lastMatchIndex);
  const expandedFiles = files.filter(hasPreview).slice(0, MAX_EXPANDED_FILES);
  const writtenCount = files.length + omittedFileCount;
  return (
    <TrialSection
      title={`${formatCount(writtenCount, 'file')} written`}
      isEmpty={files.length + omittedFileCount + deletedFiles.length === 0}
    >
      {visibleFiles.map((file) => (
        <FileItem key={file.path} file={file} startsExpanded={expandedFiles.includes(file)} />
      ))}
      {showMoreButton}
      {omittedFileCount > 0 && (
        <p class="callout aside">
          This list omits {formatCount(omittedFileCount, 'more written file')}. The evidence file in the trial's
          directory lists them all.
        </p>
      )}
      {deletedFiles.map((path) => (
        <p key={path} class="deleted-file">
          <del>
            <Text text={path} />
          </del>
          <small>deleted</small>
        </p>
      ))}
    </TrialSection>
  );
}
