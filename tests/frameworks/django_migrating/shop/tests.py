from django.test import TransactionTestCase

from .models import Customer


class Fresh(TransactionTestCase):
    reset_sequences = True

    def test(self):
        assert Customer.objects.create().pk > 2**60
