import unittest

from forecast import forecast


class ForecastTest(unittest.TestCase):
    def test_forecasts_as_many_days_as_asked_for(self):
        days = forecast("Oslo", 5)
        self.assertEqual([day["day"] for day in days], [1, 2, 3, 4, 5])
        for day in days:
            self.assertLess(day["low"], day["high"])
