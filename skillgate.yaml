per-skill:
  weather-client:
    shared: demo/weather-service.ts
  weather-client-python:
    shared: demo/weather-service.ts
