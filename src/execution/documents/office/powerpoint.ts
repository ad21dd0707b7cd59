import { formatShapes, getDrawingText } from './drawing.ts';
import { assertRootName, type OfficePart } from './package.ts';
import { findChild, findElements, getAttribute, getRelationshipId } from './xml.ts';

/** A notes page also has placeholders for the slide's image and number. */
const getNotesText = ({ root }: OfficePart) =>
  findElements(root, 'sp')
    .filter((shape) => getAttribute(findElements(shape, 'ph')[0], 'type') === 'body')
    .map(getDrawingText);

async function formatSlide(slide: OfficePart, index: number): Promise<string> {
  const isHidden = ['0', 'false'].includes(getAttribute(slide.root, 'show') ?? '');
  const notes = (await slide.openByType('notesSlide')).flatMap(getNotesText).filter(Boolean);
  return [
    `[Slide ${index + 1}${isHidden ? ', hidden' : ''}]`,
    ...(await formatShapes(slide)),
    ...notes.map((text) => `[Speaker notes] ${text}`),
  ].join('\n');
}

/** Returns the text of each slide under its number, in the order of the presentation. */
export async function extractPowerPointText(presentation: OfficePart): Promise<string> {
  assertRootName(presentation, 'presentation');
  const slideIds = findElements(findChild(presentation.root, 'sldIdLst'), 'sldId').map(getRelationshipId);
  const slides = await Array.fromAsync(slideIds, async (id, index) =>
    formatSlide(await presentation.openById(id), index),
  );
  return slides.join('\n\n');
}
