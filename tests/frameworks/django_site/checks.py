"""Django's own runner runs these, for test_python_shops.py. This module is also their URL configuration."""

import os
from tempfile import NamedTemporaryFile

from django.contrib import admin
from django.contrib.auth.models import User
from django.core.management import call_command
from django.http import HttpResponse
from django.test import TestCase, override_settings
from django.urls import path, register_converter, reverse
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework import filters, pagination, routers, serializers, viewsets
from shop.models import Customer, Order

from uniflake import InvalidInputError, PublicIds
from uniflake.django import PublicIdField, SnowflakeField, id_converter

from .models import TAGS, Badge, Label, Note, Reply, Tag

BAD = ["abc", "1.5", "-1", str(2**63), "9" * 400]


def inline(of):
    return type("Inline", (admin.TabularInline,), {"model": of})


def serializer(model, fields, **declared):
    meta = type("Meta", (), {"model": model, "fields": [*fields, *declared]})
    return type("Serializer", (serializers.ModelSerializer,), {"Meta": meta, **declared})


def view_set(model, fields, filtered, **more):
    members = {"serializer_class": serializer(model, fields), "queryset": model.objects.all()}
    members |= {"filter_backends": [DjangoFilterBackend, filters.SearchFilter], "filterset_fields": filtered}
    return type("Views", (viewsets.ModelViewSet,), members | more)


class Pages(pagination.CursorPagination):
    ordering, page_size = "public_id", 2


admin.site.register(Customer, inlines=[inline(Order)], search_fields=["id"])
admin.site.register(Tag, inlines=[inline(Note)], search_fields=["name", "public_id"], list_display=["public_id"])
admin.site.register(Label, search_fields=["=public_id"], readonly_fields=["public_id"])
admin.site.register(Note, search_fields=["tag__public_id__exact", "id__exact"])
router = routers.SimpleRouter()
router.register("notes", view_set(Note, ["id", "tag", "also", "source"], {"id": ["exact", "in"], "tag": ["exact"]}))
router.register("tags", view_set(Tag, ["pk", "customers", "note_set"], ["public_id"], search_fields=["public_id"]))
router.register("labels", view_set(Label, ["public_id"], [], pagination_class=Pages))
router.register("orders", view_set(Order, ["customer_id"], []))
register_converter(id_converter(TAGS), "tag")
urlpatterns = [
    path("admin/", admin.site.urls),
    path("plain/<tag:id>", lambda _, id: HttpResponse(Tag.objects.get(public_id=id).name), name="plain"),
    *router.urls,
]


@override_settings(ROOT_URLCONF=__name__)
class Checks(TestCase):
    def setUp(self):
        self.customer = Customer.objects.create(name="Ann")
        self.order = self.customer.orders.create(item="tea")
        self.tag = Tag.objects.create(name="red")
        self.tag.customers.add(self.customer)
        self.note = Note.objects.create(tag=self.tag)
        self.note.also.add(self.tag.pk)
        self.public = TAGS.encode(self.tag.pk)

    def post(self, **note):
        return self.client.post("/notes/", {"tag": str(self.tag.pk)} | note, "application/json")

    def test_queries_by_a_public_id(self):
        tags, badge = Tag.objects.order_by("public_id"), Badge.objects.create()
        under_the_old_key = PublicIds("tag", ["11" * 16]).encode(self.tag.pk)
        assert self.tag.public_id == self.public != under_the_old_key
        assert tags.get(public_id=under_the_old_key) == tags.get(public_id__in=[self.public, "abc"]) == self.tag
        assert list(tags.values_list("public_id", flat=True)) == [self.public, badge.public_id]
        assert tags.get(public_id__gt=self.public).badge == Badge.objects.get(public_id=badge.public_id)
        assert Label.objects.only("public_id").get(public_id=self.public).name == "red"
        assert Note.objects.values("tag__public_id").get(also__public_id=self.public) == {"tag__public_id": self.public}
        assert tags.in_bulk([self.public], field_name="public_id") == {self.public: self.tag}
        assert tags.get_or_create(public_id=TAGS.encode(5))[0].pk == 5
        for bad in [*BAD, "", str(self.tag.pk), self.order.public_id]:
            assert not tags.filter(public_id=bad) and not tags.filter(public_id__gt=bad)
            assert not tags.filter(public_id__range=[bad, self.public]) and len(tags.exclude(public_id=bad)) == 3
        self.assertRaises((InvalidInputError, TypeError), tags.filter, public_id=self.tag.pk)
        self.tag.full_clean()
        self.tag.delete()
        assert self.tag.public_id is None

    def test_a_public_key_is_refused_with_its_replacement(self):
        with self.assertRaisesMessage(TypeError, "public_id = uniflake.django.PublicIdField(ids)"):
            SnowflakeField(primary_key=True, public=TAGS)
        with self.assertRaisesMessage(TypeError, "PublicIds, not str"):
            PublicIdField(os.environ["ID_KEY"])

    def test_bulk(self):
        tags = Tag.objects.bulk_create(Tag(name="bulk") for _ in range(500))
        for tag in tags:
            tag.name = "changed"
        Tag.objects.bulk_update(tags, ["name"])
        assert list(Tag.objects.filter(name="changed", pk__gt=self.tag.pk).order_by("pk")) == tags

    def test_fixtures(self):
        for format in ("json", "xml"):
            with NamedTemporaryFile(suffix=f".{format}") as file:
                call_command("dumpdata", "shop", "django_site", format=format, output=file.name, verbosity=0)
                Tag.objects.all().delete()
                Customer.objects.all().delete()
                call_command("loaddata", file.name, verbosity=0)
            assert Note.objects.get(also=self.tag, tag__customers__orders=self.order) == self.note

    def test_serializers(self):
        id, customer, tag = str(self.note.pk), str(self.customer.pk), str(self.tag.pk)
        assert self.client.get("/tags/").json() == [{"pk": tag, "customers": [customer], "note_set": [id]}]
        assert self.client.get("/orders/").json() == [{"customer_id": customer}]
        made = self.post(also=[tag], source=id).json()
        assert made == {"id": str(Note.objects.latest("pk").pk), "tag": tag, "also": [tag], "source": id}
        assert self.post(source="").json()["source"] is None
        for bad in [*BAD, 1.5e18, True, {}, self.public]:
            assert {self.post(**it).status_code for it in ({"source": bad}, {"tag": bad}, {"also": [bad]})} == {400}

    def test_declared_fields(self):
        reply = Reply(note=Note.objects.create(tag=self.tag, source=self.order.pk))
        declared = {
            "tag": serializers.PrimaryKeyRelatedField(source="note.tag", read_only=True),
            "customers": serializers.PrimaryKeyRelatedField(source="note.tag.customers", many=True, read_only=True),
            "note_id": serializers.ReadOnlyField(source="note.id"),
            "name": serializers.ReadOnlyField(source="note.tag.name"),
        }
        assert serializer(Reply, ["note"], **declared)(reply).data == {
            "note": str(self.order.pk),
            "tag": str(self.tag.pk),
            "customers": [str(self.customer.pk)],
            "note_id": str(reply.note.pk),
            "name": "red",
        }
        by_public_id = serializer(Note, [], tag=serializers.SlugRelatedField("public_id", queryset=Tag.objects.all()))
        assert by_public_id(self.note).data == {"tag": self.public}
        given = [self.public, "abc", self.tag.pk, str(self.tag.pk)]
        assert [by_public_id(data={"tag": it}).is_valid() for it in given] == [True, False, False, False]

    def test_filters(self):
        Note.objects.create(tag=Tag.objects.create())
        for query in (f"notes/?id={self.note.pk}", f"notes/?id__in=1,{self.note.pk}", f"notes/?tag={self.tag.pk}"):
            assert [note["id"] for note in self.client.get(f"/{query}").json()] == [str(self.note.pk)]
        for name in ("public_id", "search"):
            assert [tag["pk"] for tag in self.client.get(f"/tags/?{name}={self.public}").json()] == [str(self.tag.pk)]
            assert self.client.get(f"/tags/?{name}={self.tag.pk}").json() == []
        for query in [f"notes/?{name}={bad}" for name in ("id", "id__in", "tag") for bad in BAD]:
            assert self.client.get(f"/{query}").status_code == 400, query

    def test_cursors(self):
        tags = [self.tag, *Tag.objects.bulk_create([Tag(), Tag()])]
        first = self.client.get("/labels/").json()
        found = first["results"] + self.client.get(first["next"]).json()["results"]
        assert found == [{"public_id": tag.public_id} for tag in tags]

    def test_the_converter(self):
        assert self.client.get(reverse("plain", args=[self.public])).content == b"red"
        assert {self.client.get(f"/plain/{bad}").status_code for bad in [*BAD, self.tag.pk]} == {404}

    def test_the_admins_search(self):
        self.client.force_login(User.objects.create_superuser("admin"))
        Note.objects.create(tag=Tag.objects.create())
        Customer.objects.create()
        for model, term, row in [
            ("shop/customer", self.customer.pk, self.customer),
            ("django_site/tag", self.public, self.tag),
            ("django_site/tag", "red", self.tag),
            ("django_site/tag", self.tag.pk, None),
            ("django_site/label", self.public, self.tag),
            ("django_site/note", self.public, self.note),
            ("django_site/note", self.note.pk, self.note),
        ]:
            page = self.client.get(f"/admin/{model}/", {"q": term})
            assert list(page.context["cl"].result_list) == ([row] if row else []), (model, term)
        self.assertContains(self.client.get(f"/admin/django_site/label/{self.tag.pk}/change/"), self.public)

    def test_the_admin(self):
        self.client.force_login(User.objects.create_superuser("admin"))
        for model, prefix, field, values in [(Customer, "orders", "item", "ab"), (Tag, "note_set", "source", "12")]:
            url = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
            assert self.client.get(f"{url}add/").status_code == 200
            form = {"name": "new", f"{prefix}-TOTAL_FORMS": 2, f"{prefix}-INITIAL_FORMS": 0, "_continue": 1}
            page = self.client.post(f"{url}add/", form | {f"{prefix}-0-{field}": values[0]}).url
            children = getattr(model.objects.get(name="new"), prefix)
            child = children.get()
            self.assertContains(self.client.get(page), f'name="{prefix}-0-id" value="{child.pk}"')
            form |= {f"{prefix}-INITIAL_FORMS": 1, f"{prefix}-0-id": child.pk, f"{prefix}-0-{field}": values[1]}
            assert self.client.post(page, form).status_code == 302
            assert (children.get().pk, str(getattr(children.get(), field))) == (child.pk, values[1])
            self.assertContains(self.client.get(url), page)
            for bad in [*BAD, self.public]:
                self.assertRedirects(self.client.get(f"{url}{bad}/change/"), "/admin/")
        self.assertContains(self.client.post(page, form | {"note_set-0-source": "abc"}), "is not an ID")
