evals:
  # A build case: the tests decide. The second turn shows that the first left something to build on.
  - id: client-with-tests
    prompt:
      - >-
        Write a Node.js client that gets a city's current conditions from the Example Weather API, in this folder.
        Add tests that call the real service and run with `npm test`.
      - Add the forecast endpoint to the Node.js client, and extend the tests to cover it.
    test: npm test
    secrets: [WEATHER_API_KEY]

  - id: triggers-for-javascript
    prompt: My Express app should show tomorrow's forecast from the Example Weather API. Can you wire that up?
    should_trigger: true

  # A near miss: the same subject, but nothing to build.
  - id: not-for-meteorology
    prompt: Why is a ten-day weather forecast so much less reliable than a three-day one?
    should_trigger: false
