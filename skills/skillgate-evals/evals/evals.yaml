evals:
  - id: writes-evals
    prompt: meeting-notes.md is the SKILL.md of a skill whose folder is this one. Write skillgate evals for it.
    files: [files/meeting-notes.md]
    assertions:
      - { type: file_contains, path: evals/evals.yaml, value: "should_trigger: false" }
      - { type: file_contains, path: evals/evals.yaml, value: "type: output_" }
      - An answer case gives the agent a transcript to work from, in its prompt or in an input file
      - An assertion checks a rule that is particular to the skill, such as UNOWNED or leaving out dropped ideas
      - No prompt in the evals tells the agent the headings or the format of an action
      - The prompt that should not trigger the skill is a near miss, about meetings or summaries

  - id: spots-an-empty-eval
    prompt: |
      Is this skillgate eval good enough to gate my SQL style skill?

      evals:
        - id: query
          prompt: Write a query for the ten newest orders. Use upper-case keywords and never SELECT *.
          assertions:
            - The answer is high quality
            - { type: output_not_contains, value: "SELECT *" }
    assertions:
      - Says that the prompt gives away the rules, so that the case can pass without the skill
      - Says that "high quality" is too vague to judge, and offers a claim that can be checked
      - Says that the output_not_contains assertion holds even for an empty reply
      - { type: output_contains, value: should_trigger }

  - id: triggers-for-untested-skill
    prompt: I added a skill to our repository and skillgate says no-evals. What do I write so that it gets gated?
    should_trigger: true

  - id: not-for-unit-tests
    prompt: Write unit tests for a function that evaluates arithmetic expressions.
    should_trigger: false
