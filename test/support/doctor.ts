import { createBashCall, createScriptedVerdict, startModel } from './model.ts';

/** A model whose agent runs the command in the skill of `skillgate doctor`, and whose judge is correct. */
export const startDoctorModel = ({ model = startModel, shell = createBashCall } = {}) => {
  let callCount = 0;
  return model({
    agent({ text }) {
      const command = /^ {4}(echo .*result\.txt)$/m.exec(text)?.[1];
      return callCount++ === 0 && command ? shell(command) : undefined;
    },
    judge: (request) => createScriptedVerdict(request, { holds: (assertion) => assertion.includes('result.txt') }),
  });
};

export const getStatuses = ({ checks }) => Object.fromEntries(checks.map(({ name, status }) => [name, status]));

export const getCheck = ({ checks }, expectedName) => checks.find(({ name }) => name === expectedName);
