evals:
  - id: client-with-tests
    prompt:
      - >-
        Write a Python client that gets a city's current conditions from the Example Weather API, in this folder.
        Add tests that call the real service and run with `python3 -m unittest`.
      - Add the forecast endpoint to the Python client, and extend the tests to cover it.
    test: python3 -m unittest
    secrets: [WEATHER_API_KEY]

  - id: triggers-for-python
    prompt: Our Django dashboard needs the temperature in Lisbon from the Example Weather API. Please add it.
    should_trigger: true

  # The sibling skill's job: this one has to leave it alone.
  - id: not-for-javascript
    prompt: Call the Example Weather API from my Next.js route handler.
    should_trigger: false
