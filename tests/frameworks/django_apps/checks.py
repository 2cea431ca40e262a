"""Django's own runner runs these, for test_python_django_apps.py."""

import json
import re

import tablib
from django.contrib.auth.models import Group
from django.core import mail
from django.db import transaction
from django.test import TestCase
from guardian import shortcuts
from import_export.resources import modelresource_factory
from reversion.models import Version
from shop.admin import OrderResource
from shop.models import Comment, Like, Order, User

from uniflake import InvalidInputError


class Checks(TestCase):
    def setUp(self):
        self.user = User.objects.create_user("ann", "ann@example.com", "old")
        self.order, self.other = (Order.objects.create(item=item, owner=self.user) for item in ("tea", "jam"))
        self.order.watchers.add(self.user)
        self.id, self.user_id, self.public = str(self.order.pk), str(self.user.pk), self.order.public_id

    def post(self, url, **body):
        return self.client.post(url, body, "application/json")

    def test_a_query_takes_any_int_but_a_row_only_an_id(self):
        for lookup in ({"pk__gt": -1}, {"owner__gte": -(10**30)}, {"pk__lt": 2**63}, {"pk__range": (-1, 10**30)}):
            assert Order.objects.filter(**lookup).count() == 2, lookup
        assert Order.objects.get(pk__in=[-1, self.order.pk, self.other.pk + 1, 2**64]) == self.order
        assert not Order.objects.filter(pk=2**63)
        for bad in (-1, 2**63, 1.5e18):
            with self.assertRaises(InvalidInputError), transaction.atomic():
                Order.objects.create(id=bad)

    def test_generic_foreign_keys(self):
        for model, name in [(Comment, "comments"), (Like, "likes")]:
            made = model.objects.create(subject=self.order)
            assert model.objects.get().subject == model.objects.prefetch_related("subject").get().subject == self.order
            assert Order.objects.get(**{name: made}) == self.order
            assert list(getattr(Order.objects.prefetch_related(name).get(pk=self.id), name).all()) == [made]
        self.order.delete()
        assert not Comment.objects.all() and not Like.objects.all()

    def test_allauth(self):
        self.client.post("/accounts/password/reset/", {"email": "ann@example.com"})
        form = self.client.get(re.search(r"http://\S+/key/\S+", mail.outbox[0].body)[0]).url
        self.client.post(form, {"password1": "a new one", "password2": "a new one"})
        reply = self.post("/headless/browser/v1/auth/login", username="ann", password="a new one")
        assert reply.json()["data"]["user"]["id"] == self.user_id

    def test_guardian(self):
        group = self.user.groups.create(name="clerks")
        shortcuts.assign_perm("change_order", self.user, self.order)
        shortcuts.assign_perm("view_order", Group.objects.get(), Order.objects.filter(item="jam"))
        assert [self.user.has_perm("change_order", it) for it in (self.order, self.other)] == [True, False]
        assert list(shortcuts.get_objects_for_user(self.user, "shop.change_order")) == [self.order]
        assert list(shortcuts.get_objects_for_user(self.user, "shop.view_order")) == [self.other]
        assert list(shortcuts.get_objects_for_group(group, "shop.view_order")) == [self.other]
        assert list(shortcuts.get_users_with_perms(self.order)) == [self.user]

    def test_import_export(self):
        # The admin asks for native types when it writes a spreadsheet.
        exported = OrderResource().export(Order.objects.filter(item="tea"), force_native_type=True)
        row = {"id": self.id, "public_id": self.public, "item": "tea", "owner": self.user_id, "watchers": self.user_id}
        assert json.loads(exported.json) == [row]
        by_public_id = {"import_id_fields": ["public_id"], "fields": ["public_id", "item", "owner"]}
        for resource, item in [
            (OrderResource, "tin"),
            (modelresource_factory(Order, meta_options=by_public_id), "pot"),
        ]:
            table = tablib.Dataset().load(exported.csv, "csv")
            table.dict = [row | {"item": item}, row | {"id": "", "public_id": "", "item": "new"}]
            totals = resource().import_data(table, raise_errors=True).totals
            assert (totals["update"], totals["new"], Order.objects.get(pk=self.id).item) == (1, 1, item)
        assert Order.objects.filter(owner=self.user).count() == 4
        table.dict = [row | {"id": float(self.id)}]
        result = OrderResource().import_data(table)
        assert result.has_errors() or result.has_validation_errors()

    def test_reversion(self):
        self.client.force_login(User.objects.create_superuser("admin"))
        page = f"/admin/shop/order/{self.id}"
        for item in ("tin", "pot"):
            self.client.post(f"{page}/change/", {"item": item, "owner": self.user_id, "watchers": [self.user_id]})
        first = Version.objects.get_for_object(self.order).last()
        self.assertContains(self.client.get(f"{page}/history/{first.pk}/"), 'value="tin"')
        self.order.delete()
        assert Version.objects.get_deleted(Order).get().object_id == self.id
        first.revision.revert()
        assert Order.objects.get(public_id=self.public, owner=self.user, watchers=self.user).item == "tin"

    def test_ninja(self):
        order = {"id": self.id, "public_id": self.public, "owner": self.user_id, "watchers": [self.user_id]}
        assert self.client.get(f"/api/orders/{self.public}").json() == order
        assert self.client.get(f"/api/by-hand/{self.id}").json() == {"id": self.id}
        assert self.client.get(f"/api/orders/{self.id}").status_code == 404
        made = self.post("/api/orders", owner_id=self.user_id, watchers=[self.user_id]).json()
        assert (made["owner"], made["watchers"]) == (self.user_id, [self.user_id])
        assert self.post("/api/orders", watchers=[]).json()["owner"] is None
        for bad in ("abc", 1.5e18, 2**63):
            assert self.post("/api/orders", owner_id=bad, watchers=[]).status_code == 422
            assert self.post("/api/orders", watchers=[bad]).status_code == 422
        described = self.client.get("/api/openapi.json").content.decode()
        assert "OrderSchema" in described and "integer" not in described

    def test_strawberry(self):
        def ask(query):
            reply = self.post("/graphql", query=query).json()
            assert "errors" not in reply, reply
            return reply["data"]

        order = {"id": self.id, "publicId": self.public, "ownerId": self.user_id, "owner": {"pk": self.user_id}}
        order["watchers"] = [{"id": self.user_id}]
        fields = "{ id publicId ownerId owner { pk } watchers { id } }"
        assert ask(f'{{ order(pk: "{self.id}") {fields} }}') == {"order": order}
        for name, value in [("id", self.id), ("publicId", self.public)]:
            assert ask(f'{{ orders(filters: {{ {name}: {{ exact: "{value}" }} }}) {fields} }}') == {"orders": [order]}
        made = ask(f'mutation {{ create(data: {{ item: "new", owner: {{ set: "{self.user_id}" }} }}) {{ id }} }}')
        assert made["create"]["id"] == str(Order.objects.get(item="new", owner=self.user).pk)
