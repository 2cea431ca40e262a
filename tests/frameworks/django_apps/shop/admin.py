from django.contrib import admin
from import_export.admin import ImportExportMixin
from import_export.resources import ModelResource
from reversion.admin import VersionAdmin

from .models import Order


class OrderResource(ModelResource):
    class Meta:
        model = Order


@admin.register(Order)
class OrderAdmin(ImportExportMixin, VersionAdmin):
    resource_classes = (OrderResource,)
