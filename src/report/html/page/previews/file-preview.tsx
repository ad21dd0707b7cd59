import type { ComponentChildren } from 'preact';
import { useContext, useMemo, useState } from 'preact/hooks';
import { truncateOutput } from '../../../../core/text.ts';
import type { WorkspaceFile } from '../../../../record/trial.ts';
import { stripControlCharacters } from '../../../escape.ts';
import { getPreviewType, type PreviewType } from '../../file-types.ts';
import { downloadFile, explainMissingBytes, getFileText, getImageUrl, hasFileBytes } from '../file-content.ts';
import { containsMatch, SearchContext } from '../search.ts';
import { Message } from '../text.tsx';
import { DocumentPreview } from './document.tsx';
import { HtmlPreview } from './html.tsx';
import { hasRenderedMatch, Markdown } from './markdown.tsx';
import { PdfPreview } from './pdf.tsx';
import { SourceToggle } from './source-toggle.tsx';
import { hasCellMatch, TablePreview } from './table.tsx';

/** Longer text is truncated before it is laid out, except for a table, which is paginated, and HTML. */
const MAX_DISPLAYED_CHARACTERS = 200_000;

function ImagePreview({ file }: { file: WorkspaceFile }) {
  const [isInvalid, setInvalid] = useState(false);
  const url = useMemo(() => getImageUrl(file), [file]);
  if (isInvalid) return <p class="callout not-measured">The browser could not decode this image.</p>;
  return (
    <img class="image-preview" src={url} alt={stripControlCharacters(file.path)} onError={() => setInvalid(true)} />
  );
}

interface FileContent {
  file: WorkspaceFile;
  /** Null for a binary file, or if the report does not have the text. */
  text: string | null;
  /** `text`, truncated to `MAX_DISPLAYED_CHARACTERS`. */
  displayedText: string | null;
}

interface Previewer {
  /** Returns a falsy value if the report does not have the content that the preview needs. */
  render(content: FileContent): ComponentChildren;
  /** Whether the preview highlights a match of `pattern`. If it does not, a search shows the source. */
  showsMatch?(text: string, pattern: RegExp | undefined): boolean;
}

const PREVIEWERS: Record<PreviewType, Previewer> = {
  image: { render: ({ file }) => hasFileBytes(file) && <ImagePreview file={file} /> },
  pdf: { render: ({ file }) => hasFileBytes(file) && <PdfPreview file={file} /> },
  document: {
    render: ({ displayedText }) => displayedText && <DocumentPreview text={displayedText} />,
  },
  markdown: {
    render: ({ file, displayedText }) => displayedText && <Markdown text={displayedText} path={file.path} />,
    showsMatch: hasRenderedMatch,
  },
  html: { render: ({ file, text }) => text && <HtmlPreview text={text} path={file.path} /> },
  table: { render: ({ text }) => text && <TablePreview text={text} />, showsMatch: hasCellMatch },
  source: { render: () => null },
};

function describePreview({ file, text }: FileContent, previewType: PreviewType): string {
  if (previewType === 'document' && text !== null) return 'Extracted text';
  return text === null && hasFileBytes(file) && !['image', 'pdf'].includes(previewType) ? 'No preview.' : '';
}

export function FilePreview({ file }: { file: WorkspaceFile }) {
  const pattern = useContext(SearchContext);
  const previewType = getPreviewType(file);
  const { render, showsMatch } = PREVIEWERS[previewType];
  const content = useMemo((): FileContent => {
    const text = getFileText(file);
    return { file, text, displayedText: text && truncateOutput(text, MAX_DISPLAYED_CHARACTERS) };
  }, [file]);
  const { displayedText } = content;
  const missingBytesMessage = explainMissingBytes(file);
  const toolbar = (
    <>
      <small>{describePreview(content, previewType)}</small>
      {hasFileBytes(file) && (
        <button type="button" onClick={() => downloadFile(file)}>
          Download
        </button>
      )}
    </>
  );
  return (
    <div class="file-preview">
      {missingBytesMessage && (
        <p class="callout aside">
          <Message text={missingBytesMessage} />
        </p>
      )}
      {file.unreadableReason && (
        <p class="callout not-measured">
          <Message text={file.unreadableReason} />
        </p>
      )}
      <SourceToggle
        toolbar={toolbar}
        source={displayedText}
        sourceLabel={['pdf', 'document'].includes(previewType) ? 'Plain text' : 'Source'}
        startsWithSource={containsMatch(displayedText, pattern) && !showsMatch?.(displayedText ?? '', pattern)}
        preview={render(content)}
      />
    </div>
  );
}
