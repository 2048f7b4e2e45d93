import unittest

from cart import total


class TotalTest(unittest.TestCase):
    def test_prices_are_added(self):
        self.assertEqual(total([250, 750]), 1000)

    def test_a_discount_is_a_percentage(self):
        self.assertEqual(total([250, 750], discount_percent=10), 900)
