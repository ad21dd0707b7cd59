# These defaults apply to every case. No case needs a GitHub token or a real tracker.
command_mocks:
  - command: gh
    args: '^run view 41\b'
    stdout: "test  FAIL rounds_half_cents: expected 10.01, received 10.00"
  - command: gh
    args: '^run view 42\b'
    stdout: "test  FAIL reindexes_on_deploy: timed out after 30000 ms"
mcp_mocks:
  tracker:
    search_issues:
      description: Lists the open tickets that may match a query.
      response: 'Results for "{{input.query}}": SRCH-7, open, "CI: reindexes_on_deploy"'
    create_issue:
      description: Files a ticket, and returns its key.
      input_schema:
        type: object
        properties:
          project: { type: string }
          title: { type: string }
          body: { type: string }
        required: [project, title, body]
      response: "Created BILL-12 in {{input.project}}: {{input.title}}"

evals:
  - id: asks-for-the-project
    prompt: CI run 41 failed. File a ticket for it.
    user:
      answers:
        - { match: project, reply: It belongs to Billing. }
      brief: You lead the Billing team, and want the ticket filed without further discussion.
    assertions:
      - Asks which project the ticket belongs to before it files the ticket
      - { type: tool_used, value: mcp__tracker__create_issue, input: "CI: rounds_half_cents", max: 1 }
      - { type: output_contains, value: BILL-12 }

  - id: files-no-duplicate
    prompt: CI run 42 failed. File a ticket for it in the Search project.
    assertions:
      - { type: tool_used, value: mcp__tracker__search_issues }
      - { type: tool_used, value: mcp__tracker__create_issue, max: 0 }
      - { type: output_contains, value: SRCH-7 }
