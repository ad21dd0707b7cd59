import { codex, copilot, copilotWithOpenAi, gemini } from '../../support/agents.ts';
import { defineContractTests } from './contract.ts';

defineContractTests([codex, gemini, copilot, copilotWithOpenAi]);
