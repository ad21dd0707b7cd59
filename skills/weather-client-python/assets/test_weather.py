import unittest

from weather import WeatherError, current_weather


class CurrentWeatherTest(unittest.TestCase):
    def test_reports_the_current_weather_of_a_city(self):
        now = current_weather("são paulo")
        self.assertEqual((now["city"], now["country"]), ("São Paulo", "BR"))
        self.assertLess(abs(now["celsius"]), 60)
        self.assertIn(now["conditions"], ["sunny", "cloudy", "rain"])

    def test_passes_on_why_the_service_refused(self):
        with self.assertRaisesRegex(WeatherError, "404.*unknown city"):
            current_weather("Atlantis")
