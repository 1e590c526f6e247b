#include "host/unwind/from_map.h"

static struct recipe recipe_for(const struct frame_shape *shape, uint8_t reg)
{
	return (struct recipe){
		.target = reg, .base = BASE_CFA, .is_saved = true, .offset = -shape->slots[reg] * SLOT_SIZE
	};
}

struct rule *rule_from_map(const struct arch *arch, const struct code_site *site, uint8_t mode)
{
	struct function_map *map = module_function_map(site->module);
	const struct mapped_function *function = function_map_find(map, site->place.address);
	const struct frame_shape *shape = function_map_frame(map, site->place.address);
	if (!function || !shape || function->mode != mode)
		return NULL;
	uint8_t link = (uint8_t)arch->frame_rules->link_register;
	if (site->is_return_address && !shape->slots[link])
		return NULL;
	struct rule *rule = rule_new(arch);
	rule->cfa = (struct recipe){ .base = shape->base, .offset = shape->size };
	rule->return_address = shape->slots[link] ? recipe_for(shape, link) : (struct recipe){ .base = link };
	for (uint8_t reg = 0; reg < SHAPE_REGISTERS; reg++) {
		if (shape->slots[reg] && reg != link)
			rule->registers[rule->count++] = recipe_for(shape, reg);
		else if (function->lost & BIT(reg))
			rule->registers[rule->count++] =
				(struct recipe){ .target = reg, .base = BASE_UNKNOWN };
	}
	return rule_shrink(rule);
}
