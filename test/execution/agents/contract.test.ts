import { claude, command } from '../../support/agents.ts';
import { defineContractTests } from './contract.ts';

// The other agents start slowly, so they are in contract.programs.test.ts.
defineContractTests([claude, command]);
